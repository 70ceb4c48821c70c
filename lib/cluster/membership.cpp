#include "lib/cluster/membership.hpp"

#include <fmt/core.h>

namespace etcdboot::cluster {

const MemberHealth& find_member(const Survey& survey, const std::string& name_or_id) {
  std::vector<const MemberHealth*> matches;
  Strings known;
  for (const auto& seat : survey.seats) {
    const auto& member = seat.member;
    if (text::parse_unsigned(name_or_id, 16) == member.id) return seat;
    if (!member.name.empty() && text::lower(member.name) == text::lower(name_or_id)) matches.push_back(&seat);
    known.push_back(
        fmt::format("{} ({})", member.name.empty() ? "unstarted" : member.name, etcd::to_string(member.id)));
  }
  if (matches.size() == 1) return *matches.front();
  throw Error(
      fmt::format("{} member has the name or id {}", matches.empty() ? "no" : "more than one", text::quote(name_or_id)),
      "name one of " + text::join(known, ", "));
}

void check_removal(const Survey& survey, const MemberHealth& seat) {
  require_quorum(survey);
  if (!seat.is_voter()) return;
  const auto id = seat.member.id;
  if (survey.voters(id) == 0) {
    throw Error(Exit::preflight,
                seat.member.label() + " is the last voter, and holds the cluster's only copy of its state",
                "to end the cluster, run `etcdboot reset --local` on it");
  }
  if (survey.healthy_voters(id) >= Survey::majority(survey.voters(id))) return;
  throw Error(Exit::preflight,
              fmt::format("removing {} would break quorum: of the {} voters left, only {} would be healthy; down: {}",
                          seat.member.label(), survey.voters(id), survey.healthy_voters(id), survey.faults(id)),
              "bring those back, or remove them first");
}

std::string step_down(const etcd::Client& client, const Survey& survey, etcd::Id member) {
  const auto* leader = survey.leader();
  if (leader == nullptr || leader->member.id != member) return "";
  // Of the heirs, one that is upgraded already will not have to hand over again.
  const MemberHealth* heir = nullptr;
  for (const auto& seat : survey.seats) {
    if (&seat != leader && seat.is_voter() && seat.is_healthy() &&
        (heir == nullptr || seat.version() > heir->version()))
      heir = &seat;
  }
  if (heir == nullptr) return "";
  etcd::Client own({leader->endpoint}, client.tls());
  try {
    own.move_leader(heir->member.id);
  } catch (const etcd::Failure&) {
    if (own.status().leader == member) throw;
  }
  return heir->member.label();
}

void remove_member(etcd::Client& client, etcd::Id member, Duration patience) {
  bool may_yet_apply = false;
  for (const Deadline deadline(patience);; pause_for(100ms)) {
    try {
      // A remove sent without quorum could apply much later. This list is a linearizable read.
      if (client.members().find(member) == nullptr) return;
      try {
        client.remove(member);
      } catch (const etcd::Failure& failure) {
        may_yet_apply = may_yet_apply || failure.cause() == etcd::Cause::unknown_outcome;
        if (failure.cause() != etcd::Cause::not_found) throw;
      }
      may_yet_apply = true;
      if (client.members().find(member) == nullptr) return;
    } catch (const etcd::Failure& failure) {
      // etcd calls a cluster unhealthy for 5 s after a voter connects.
      const bool passes = failure.is_passing() || failure.cause() == etcd::Cause::unhealthy;
      if (passes && !deadline.has_passed()) continue;
      if (!may_yet_apply) throw;
      throw Error(fmt::format("outcome unknown: the removal of member {} was sent, and may yet apply; {}",
                              etcd::to_string(member), failure.what()),
                  "when the cluster answers again, run the same command; no local data was touched");
    }
  }
}

void update_peer_urls(etcd::Client& client, etcd::Id member, const net::Urls& urls, Duration patience) {
  etcd::retrying(patience, [&] {
    const auto list = client.members();
    const auto* listed = list.find(member);
    if (listed == nullptr || !net::same_urls(listed->peer_urls, urls)) client.update(member, urls);
  });
}

std::string version_fault(const Survey& survey, const flags::Version& wanted, etcd::Id member) {
  const auto oldest = survey.version();
  if (!oldest) return "";
  if (wanted.minor < oldest->minor) {
    return fmt::format("etcd {} cannot run in a cluster of {}: that would go back a minor", wanted.str(),
                       oldest->series());
  }
  if (wanted.minor > oldest->minor + 1) {
    return fmt::format("etcd {} would skip a minor: a member runs {}, so 3.{} comes first", wanted.str(), oldest->str(),
                       oldest->minor + 1);
  }
  // Earlier releases of 3.5 leave stale members in the store that 3.6 reads.
  constexpr flags::Version fit_for_3_6{5, 26};
  if (wanted.minor == 6 && *oldest < fit_for_3_6) {
    return fmt::format("etcd 3.6 needs every member on {} or later first, and one runs {}", fit_for_3_6.str(),
                       oldest->str());
  }
  const auto* silent = first_where(survey.seats, [&](const MemberHealth& seat) {
    return seat.is_voter() && !seat.status && seat.member.id != member;
  });
  if (wanted.minor == oldest->minor || silent == nullptr) return "";
  return fmt::format("etcd {} is a new minor, and the version of {} is not known while it is down", wanted.str(),
                     silent->member.label());
}

}  // namespace etcdboot::cluster
