#pragma once

#include <cstdint>
#include <string>

#include "lib/diag/error.hpp"

namespace etcdboot::etcd {

enum class Cause {
  unreachable,
  certificate,
  /// The request may have been applied, or may yet be.
  unknown_outcome,
  no_leader,
  asked_a_learner,
  unhealthy,
  not_in_sync,
  already_voter,
  too_many_learners,
  already_exists,
  not_found,
  breaks_quorum,
  no_space,
  corrupt,
  compacted,
  /// etcd's own authentication is on, and this user lacks the permission.
  denied,
  auth_is_off,
  other_cluster,
  other,
};

/// etcd's status codes differ between builds, so its errors are told apart by their text.
Cause classify(std::uint64_t code, const std::string& message);

class Failure : public Error {
 public:
  /// The message is `opening` and then `brief`.
  Failure(Cause cause, std::string brief, std::string fix = "", const std::string& opening = "", int os_error = 0);

  Cause cause() const { return cause_; }
  const std::string& brief() const { return brief_; }
  /// The errno with which the last connection attempt failed, or 0.
  int os_error() const { return os_error_; }
  /// Under an alarm etcd grants no lease.
  bool is_alarm() const { return cause_ == Cause::no_space || cause_ == Cause::corrupt; }
  /// Whether an election or a restart could be the cause.
  bool is_passing() const {
    return cause_ == Cause::unreachable || cause_ == Cause::unknown_outcome || cause_ == Cause::no_leader;
  }

 private:
  Cause cause_;
  std::string brief_;
  int os_error_;
};

/// Whether `test` holds. It does not if a call to etcd in it fails.
template <class Test>
bool confirms(Test test) {
  try {
    return test();
  } catch (const Failure&) {
    return false;
  }
}

}  // namespace etcdboot::etcd
