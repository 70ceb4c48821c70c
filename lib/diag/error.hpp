#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "lib/diag/ids.hpp"

namespace etcdboot {

/// The exit statuses, which are kubeadm's.
enum class Exit { ok = 0, failed = 1, preflight = 2, invalid = 3 };

/// Where a value came from: a file and line, a command-line flag, or a word such as "default".
struct Origin {
  std::string source;
  int line = 0;

  std::string str() const;
  bool operator==(const Origin&) const = default;
};

/// One thing that is wrong: where, what (the value and the reason), and what to do about it.
struct Problem {
  Origin origin;
  std::string what;
  std::string fix;
  ProblemId id = ProblemId::none;
  /// What follows the id's name, such as the 2379 of `Port-2379`.
  std::string id_suffix = {};
  /// The line of etcd's log that `what` quotes, for code that must know why etcd failed.
  std::string log_line = {};
  /// The subject of the finding that this was, or "".
  std::string subject = {};

  /// Whether this only tells what became of the work that an earlier problem cut short.
  bool is_sequel() const { return id == ProblemId::outcome; }
  std::string str() const;
};

/// The one exception family. `cmd` turns it into text and an exit status.
class Error : public std::runtime_error {
 public:
  Error(Exit status, std::vector<Problem> problems);
  Error(Exit status, std::string what, std::string fix = "");
  Error(Exit status, ProblemId id, std::string what, std::string fix);
  /// A failure while running.
  explicit Error(std::string what, std::string fix = "");

  Exit status() const { return status_; }
  const std::vector<Problem>& problems() const { return problems_; }
  /// The id of the first problem.
  ProblemId id() const { return problems_.front().id; }
  /// The log line of the first problem.
  const std::string& log_line() const { return problems_.front().log_line; }
  /// This error with one more paragraph, such as what became of the work that it cut short.
  Error followed_by(std::string what, std::string fix = "") const;
  /// The same problems with another exit status.
  Error as(Exit status) const { return {status, problems_}; }

 private:
  Exit status_;
  std::vector<Problem> problems_;
};

/// An Error for the system call that just failed: "cannot ACTION: reason".
Error system_failure(const std::string& action);

struct Notice {
  bool warning = false;
  Origin origin;
  std::string what;
};

/// Collects all that reading and checking have to say, so that it is reported together.
struct Diagnostics {
  std::vector<Problem> problems;
  std::vector<Notice> notices;

  void refuse(Origin origin, std::string what, std::string fix, ProblemId id = ProblemId::none);
  /// The message ends in the rule's name.
  void refuse_by_rule(ProblemId rule, Origin origin, const std::string& what, std::string fix);
  void warn(Origin origin, std::string what);
  void note(Origin origin, std::string what);
  /// Throws the problems, if any, in file and line order.
  void raise(Exit status = Exit::invalid) const;
};

}  // namespace etcdboot
