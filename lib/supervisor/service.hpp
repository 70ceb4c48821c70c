#pragma once

#include <optional>
#include <string>

#include "lib/diag/error.hpp"
#include "lib/diag/wait.hpp"
#include "lib/member/spec.hpp"

namespace etcdboot::supervisor {

/// The process that was started has ended, or can never start.
class StartFailed : public Error {
 public:
  using Error::Error;

  static StartFailed exited(int status, const std::string& log_line) {
    const Problem problem{.origin = Origin(),
                          .what = "etcd exited with status " + std::to_string(status) + ": " + log_line,
                          .fix = "correct the cause, then run the command again",
                          .id = ProblemId::etcd_exited,
                          .log_line = log_line};
    return {Exit::failed, std::vector{problem}};
  }
};

/// One etcd that can be started and stopped. A kubelet or systemd that does not answer gets up to `timeout`.
class Service {
 public:
  enum class Stop {
    for_now,          ///< A copy of the definition is kept, so that the member can come back on a full disk.
    for_good,         ///< The definition is removed.
    for_fresh_start,  ///< As `for_good`, and it waits until the next command could start a member without delay.
  };
  enum class Restart {
    steadily,  ///< The member is set to start at every moment. Use it while the other voters have quorum.
    quickly,   ///< With the shortest outage. A kill may leave the member stopped, so write the journal first.
  };

  virtual ~Service() = default;

  /// Sets the member to start, in place of any other definition, and returns. If it runs so already, nothing happens.
  /// The member's user is first given its files. If this fails after a stop `for_now`, the old definition is put back.
  virtual void start(const member::Spec& member) = 0;
  /// Returns once no process has the data open that `running` names, and none will be started.
  virtual void stop(const member::Spec& running, Stop stop, Duration timeout) = 0;
  /// Also ends any pause between a crash and the next try. If this fails, the member is set to start as before.
  virtual void restart(const member::Spec& running, const member::Spec& next, Restart restart, Duration timeout) = 0;
  /// What the process that was last started still waits for; nothing once it runs. Throws StartFailed, quoting etcd.
  virtual std::optional<Pending> launching() = 0;
  /// The fatal line of etcd's log, or else its last line, or "".
  virtual std::string exit_message() = 0;
};

}  // namespace etcdboot::supervisor
