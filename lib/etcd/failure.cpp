#include "lib/etcd/failure.hpp"

#include <array>

#include "lib/net/grpc.hpp"

namespace etcdboot::etcd {

namespace {

ProblemId id_of(Cause cause) {
  switch (cause) {
    case Cause::unreachable:
      return ProblemId::etcd_unreachable;
    case Cause::certificate:
      return ProblemId::etcd_certificate;
    case Cause::denied:
      return ProblemId::etcd_denied;
    case Cause::no_leader:
      return ProblemId::etcd_no_leader;
    default:
      return ProblemId::etcd_failed;
  }
}

}  // namespace

Failure::Failure(Cause cause, std::string brief, std::string fix, const std::string& opening, int os_error)
    : Error(Exit::failed, id_of(cause), opening + brief, std::move(fix)),
      cause_(cause),
      brief_(std::move(brief)),
      os_error_(os_error) {}

Cause classify(std::uint64_t code, const std::string& message) {
  struct Sign {
    const char* text;
    Cause cause;
  };
  // "can only promote a learner member" is also how the message about being in sync begins.
  static constexpr std::array<Sign, 24> signs{{
      {"in sync with leader", Cause::not_in_sync},
      {"can only promote a learner member", Cause::already_voter},
      {"unhealthy cluster", Cause::unhealthy},
      {"too many learner members", Cause::too_many_learners},
      {"Peer URLs already exists", Cause::already_exists},
      {"member ID already exist", Cause::already_exists},
      {"member not found", Cause::not_found},
      {"ID removed", Cause::not_found},
      {"lease not found", Cause::not_found},
      {"not enough started members", Cause::breaks_quorum},
      {"rpc not supported for learner", Cause::asked_a_learner},
      {"no leader", Cause::no_leader},
      {"not capable", Cause::no_leader},
      {"database space exceeded", Cause::no_space},
      {"corrupt cluster", Cause::corrupt},
      {"has been compacted", Cause::compacted},
      {"permission denied", Cause::denied},
      {"etcdserver: user name", Cause::denied},
      {"invalid auth token", Cause::denied},
      {"auth store is old", Cause::denied},
      {"authentication failed", Cause::denied},
      {"authentication is not enabled", Cause::auth_is_off},
      {"timed out", Cause::unknown_outcome},
      {"context ", Cause::unknown_outcome},
  }};
  if (const auto* sign = first_where(signs, [&](const Sign& each) { return text::has(message, each.text); }))
    return sign->cause;
  const bool cut_short =
      code == net::GrpcError::unavailable || text::has(message, "stopped") || text::has(message, "proposal dropped");
  return cut_short ? Cause::unknown_outcome : Cause::other;
}

}  // namespace etcdboot::etcd
