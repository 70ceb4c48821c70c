#pragma once

#include <optional>
#include <string>

#include "lib/diag/finding.hpp"
#include "lib/supervisor/format.hpp"
#include "lib/supervisor/service.hpp"

namespace etcdboot::supervisor {

/// Where the member's definition lies, and whether it is there.
struct Location {
  enum class State {
    unsupported,  ///< Nothing on this host would read the file, so messages do not name it.
    absent,
    installed,
  };
  std::string file;
  State state = State::absent;
};

/// What a check is for.
enum class Purpose {
  run_member,   ///< To start the member and to stop it.
  stop_member,  ///< Only to stop the member, or to run a helper beside it.
  change_kind,  ///< To stop the member for one of another kind, and to take it back in a rollback.
};
/// Whether a check gives some seconds to a kubelet or systemd that does not answer, as it may be restarting.
enum class Patience { wait, ask_once };

/// What has become of the installed member.
struct Status {
  /// The etcd that has the member's data open was started from the installed definition.
  bool runs_installed = false;
  /// The member was stopped, and stays so until it is started.
  bool is_stopped = false;
  /// How often etcd was started again after it had ended.
  int restarts = 0;
};

/// How a quick restart goes on this host.
struct RestartTraits {
  /// False where a learner could be started, and then not be stopped until it serves. A helper can always be stopped.
  bool can_restart_learner = true;
  /// How long a cluster of one voter is down, such as "about 5 s".
  std::string outage_alone;
  /// How long a larger cluster is down if it has no quorum without this member.
  std::string outage_with_peers;

  const std::string& outage(std::size_t voters) const { return voters == 1 ? outage_alone : outage_with_peers; }
};

/// When a definition that is installed takes effect. `at_next_start` needs `member::Terms::can_amend`.
enum class TakesEffect { now, at_next_start };
/// What to do if etcd's image or binary is not on the host, and cannot be fetched.
enum class OnMissing { go_on, fail };

/// One kind of definition, such as a static pod or a systemd unit, and the way to run it. A kind knows of no other.
class Kind {
 public:
  virtual ~Kind() = default;

  virtual const Format& format() const = 0;
  /// It opens no file, as only root may read a definition.
  virtual Location locate() const = 0;
  /// The text of the installed definition.
  virtual std::optional<std::string> installed() = 0;
  virtual Findings check(const member::Spec& member, Purpose purpose, Patience patience) = 0;
  /// `member` tells where the data lies.
  virtual Status status(const member::Spec& member) = 0;
  virtual RestartTraits restart_traits() = 0;

  virtual Service& member() = 0;
  /// Writes the definition, and waits for no process. With `now` it also works where nothing runs it yet.
  virtual void install(const member::Spec& member, TakesEffect when) = 0;
  /// Lets the installed member's user read certificates that are new.
  virtual void grant_access() = 0;
  /// Gets the member's etcd ahead of its start. It stops no member to find out whether that works.
  virtual void fetch_program(const member::Spec& member, OnMissing on_missing, Duration timeout) = 0;

  /// Starts `member`, which must not be running, with these flags as the helper: a second etcd that is never
  /// restarted. Returns the helper's definition.
  virtual member::Spec start_helper(const member::Spec& member, const FlagChanges& changes) = 0;
  virtual Service& helper() = 0;
  /// Removes what a kill may have left: temporary files, and the helper.
  virtual void tidy(Duration timeout) = 0;
};

}  // namespace etcdboot::supervisor
