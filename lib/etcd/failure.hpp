#pragma once

#include <string>

#include "lib/diag/interrupt.hpp"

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
  other,
};

/// etcd's status codes differ between builds, so its errors are told apart by their text.
Cause classify(std::uint64_t code, const std::string& message);

class Failure : public Error {
 public:
  Failure(Cause cause, std::string what, std::string fix = "")
      : Error(std::move(what), std::move(fix)), cause_(cause) {}

  Cause cause() const { return cause_; }
  /// Whether an election or a restart could be the cause.
  bool is_passing() const {
    return cause_ == Cause::unreachable || cause_ == Cause::unknown_outcome || cause_ == Cause::no_leader;
  }

 private:
  Cause cause_;
};

/// Runs `call`, which must be safe to repeat, until it gets past passing failures or `limit` is up.
template <class Call>
auto retrying(Duration limit, Call call) {
  for (const Deadline deadline(limit);; pause_for(100ms)) {
    try {
      return call();
    } catch (const Failure& failure) {
      if (!failure.is_passing() || deadline.has_passed()) throw;
    }
  }
}

}  // namespace etcdboot::etcd
