#pragma once

#include <functional>
#include <optional>
#include <string>

#include "lib/diag/finding.hpp"
#include "lib/diag/wait.hpp"
#include "lib/supervisor/format.hpp"

/// What runs this node's member. A failure of the supervisor itself is waited for, for up to `timeout`.
namespace etcdboot::supervisor {

/// Whether a finding of `Supervisor::check` is no obstacle to stopping the member.
inline bool stops_only_a_start(const Finding& finding) {
  return contains(
      std::vector{ProblemId::duplicate_manifest, ProblemId::etcd_binary, ProblemId::etcd_user, ProblemId::service_etcd},
      finding.id);
}

struct Ended {
  int status = 0;
  /// etcd's fatal line, or else its last.
  std::string cause;
};

/// The process that was started has ended, or can never start.
class StartFailed : public Error {
 public:
  using Error::Error;
};

/// One etcd that can be started and stopped.
class Service {
 public:
  enum class Stop { for_now, for_good };
  enum class Restart {
    steadily,  ///< It is set to start at every moment. For a member that other voters carry meanwhile.
    quickly,   ///< With the shortest outage. A kill may leave it stopped, so journal it first.
  };

  virtual ~Service() = default;

  /// Sets it to start, in place of any other definition, and returns. If it runs so already, nothing happens.
  /// A user of its own is first given its files.
  /// If that fails after a stop `for_now`, it is set to start as before.
  virtual void start(const member::Spec& member) = 0;
  /// Returns once no process has the data open that `running` names, and none will be started.
  virtual void stop(const member::Spec& running, Stop stop, Duration timeout) = 0;
  /// Also ends any pause between a crash and the next try. If this fails, it is set to start as before.
  virtual void restart(const member::Spec& running, const member::Spec& next, Restart restart, Duration timeout) = 0;
  /// What stands before the process that was last started runs. Throws StartFailed, quoting etcd.
  virtual std::optional<Pending> launching() = 0;
  /// Its fatal line or else its last, or "".
  virtual std::string last_words() = 0;
};

/// What has a body here is what only some supervisors need, or can do.
class Supervisor {
 public:
  virtual ~Supervisor() = default;

  virtual const Format& format() const = 0;
  /// The member's definition as it is installed.
  virtual std::optional<std::string> installed() = 0;
  /// Whether it could start and stop this member. With `waits`, one that is just restarting gets some seconds.
  virtual Findings check(const member::Spec& member, bool waits) = 0;
  /// Whether the etcd that has this member's data open was started from the installed definition.
  virtual bool runs_installed(const member::Spec& member) = 0;

  /// Whether the installed member has been stopped, and stays so until it is started.
  virtual bool is_stopped() { return false; }
  /// How often the installed member's etcd has been started again after it had ended.
  virtual int restarts() = 0;
  virtual Service& member() = 0;
  /// Writes the definition, and waits for no process. It works also where the supervisor does not run.
  virtual void install(const member::Spec& member) = 0;
  /// Whether `amend` leaves the process alone.
  virtual bool can_amend(const member::Spec& /*member*/) { return false; }
  /// Installs a definition that need not count before the member's next start.
  virtual void amend(const member::Spec& member) { install(member); }
  /// False where it may start a member now, and stop none until that serves. It can always stop the helper.
  virtual bool can_restart_learner(const member::Spec& /*member*/) { return true; }
  /// Lets the installed member's user read certificates that are new.
  virtual void grant_access() = 0;
  /// After a stop for good, waits until a new member could start without delay.
  virtual void await_release() {}
  /// Gets the member's program ahead of its start, as far as that is possible.
  virtual void fetch_program(const member::Spec& /*member*/, Duration /*timeout*/) {}
  /// Likewise, but throws unless it is there. No member is stopped to find out.
  virtual void require_program(const member::Spec& member, Duration timeout) = 0;

  /// How long a quick restart keeps a cluster down that cannot do without this member, such as "about 5 s".
  virtual std::string describe_outage(bool is_only_voter) = 0;
  /// The cluster is about to serve nothing until this member is back. Stops the clients of etcd on this host that would
  /// delay its start. A quick restart may do so too. The hold is on disk, and the executor always ends it.
  virtual void hold_clients() {}
  /// Likewise for every client on this host that reads its CAs only as it starts.
  virtual void hold_clients_for_new_ca() {}
  /// Brings them back, and waits up to `patience` for them to serve. It never throws.
  virtual void release_clients(Duration /*patience*/) {}
  virtual Findings held_clients() { return {}; }

  /// A second etcd beside the member, which is not restarted; and `member`, which must be stopped, made into one.
  virtual Service& helper() = 0;
  virtual member::Spec as_helper(const member::Spec& member, const FlagChanges& changes) = 0;
  /// Runs one of the tools that come in the member's image. Nothing if none can be run that way.
  virtual std::optional<Ended> run_tool(const member::Spec& /*member*/, const Strings& /*command*/,
                                        const std::vector<config::Volume>& /*paths*/,
                                        const std::function<std::uint64_t()>& /*progress*/, Duration /*timeout*/) {
    return std::nullopt;
  }
  /// Removes what a kill may have left: temporary files, a helper or a tool.
  virtual void tidy(Duration timeout) = 0;
};

}  // namespace etcdboot::supervisor
