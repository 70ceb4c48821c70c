#include "phases/doctor/check_cluster.hpp"

#include <fmt/core.h>

#include "lib/pki/issue.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/versions.hpp"
#include "phases/status/check.hpp"

namespace etcdboot::phases {
namespace {

Findings check_syncs(const std::string& name, const etcd::Metrics& metrics) {
  // etcd wants 99% below 10 ms. A few slow syncs are usual as it starts.
  if (metrics.slow_syncs < 10 || metrics.slow_syncs * 100 < metrics.syncs) return {};
  return {
      {ProblemId::slow_disk, name,
       fmt::format("{} of the {} syncs of the log on {} took over {} ms, which can cost a leader its leadership",
                   metrics.slow_syncs, metrics.syncs, name, etcd::Metrics::slow_sync_milliseconds),
       "give etcd a disk of its own, or a faster one; the count starts anew with `etcdboot apply --restart` there"}};
}

// A voter that is silent may be serving behind a firewall. A voter whose node says that it is empty is gone.
bool is_majority_lost(const cluster::Survey& survey) {
  const auto gone = std::ranges::count_if(
      survey.members, [](const cluster::MemberHealth& each) { return each.is_voter() && each.is_said_empty; });
  return survey.voters() - gone < cluster::Survey::majority(survey.voters());
}

ShellCommand grant_root_role() {
  return ShellCommand::eval("etcdboot env")
      .then("etcdctl --user root user add kube-etcd-healthcheck-client --no-password")
      .then("etcdctl --user root user grant-role kube-etcd-healthcheck-client root");
}

}  // namespace

Findings diagnose_members(const cluster::Survey& survey, const std::map<etcd::Id, etcd::Metrics>& metrics) {
  Findings findings;
  for (const auto& health : survey.members) {
    append(findings, check_known_faults(health));
    const auto reported = metrics.find(health.member.id);
    if (reported == metrics.end() || !health.status) continue;
    append(findings, check_syncs(health.member.label(), reported->second));
  }
  return findings;
}

Findings diagnose_learners(const cluster::Survey& survey) {
  Findings findings;
  for (const auto& health : survey.members) {
    if (health.is_voter()) continue;
    findings.push_back({ProblemId::stale_learner, Severity::guard, health.member.label(),
                        "the learner " + health.member.name_or_host() +
                            " blocks all joins, and no join holds the cluster's lock to promote it",
                        "run its join again; or remove the learner", member_remove_command(health.member.id)});
  }
  return findings;
}

Findings diagnose_clocks(const std::vector<PeerView>& peers) {
  Findings findings;
  for (const auto& peer : peers) {
    const auto ahead = peer.answer.clock_ahead;
    const auto apart = std::chrono::abs(ahead);
    if (apart < 2s) continue;
    // Past `backdated`, a certificate that one host has just made is not valid on the other.
    findings.push_back({ProblemId::clock_skew, apart < pki::backdated ? Severity::warning : Severity::guard,
                        peer.answer.url.host,
                        fmt::format("the clock of {} is {} {} this host's", peer.answer.url.host,
                                    text::format_duration(apart), ahead > 0s ? "ahead of" : "behind"),
                        "turn time synchronisation on, here and there", "timedatectl set-ntp true"});
  }
  return findings;
}

Findings diagnose_hashes(const cluster::Survey& survey, const std::map<etcd::Id, etcd::Hash>& hashes) {
  Findings findings;
  Strings evidence;
  for (const auto& [id, hash] : hashes)
    evidence.push_back(fmt::format("{} {}", survey.find(id)->member.label(), hash.value));

  for (const auto& own : hashes) {
    // A hash starts at the last compaction, so only hashes of the same span can be compared.
    std::map<std::uint64_t, int> counts;
    for (const auto& [id, other] : hashes) {
      if (other.compacted == own.second.compacted && other.revision == own.second.revision) ++counts[other.value];
    }
    if (counts.size() < 2) continue;
    const auto at = fmt::format("at revision {} the hashes are {}", own.second.revision, text::join(evidence, ", "));
    const auto most = *std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; });
    if (most.second < cluster::Survey::majority(survey.voters())) {
      return {{ProblemId::data_differs, "cluster", "the members' data differ, and no majority agrees: " + at,
               "compare keys that you know on each member, and remove the wrong ones with `etcdboot member remove "
               "NAME`; or restore a snapshot"}};
    }
    if (own.second.value == most.first) continue;
    const auto name = survey.find(own.first)->member.label();
    findings.push_back({ProblemId::data_differs, name, "the data of " + name + " differs from the majority's: " + at,
                        "remove that member; `etcdboot doctor` on its node then tells how to join again",
                        member_remove_command(own.first)});
  }
  return findings;
}

Findings describe_failed_check(const std::string& subject, const Error& error) {
  Findings findings;
  for (const auto& each : error.problems()) {
    findings.push_back({each.id == ProblemId::none ? ProblemId::failed : each.id, Severity::guard, subject, each.str(),
                        each.fix.empty() ? "run this again, as " + subject + " could not be checked" : each.fix});
  }
  return findings;
}

Findings beside_own_findings(Findings shared, const Findings& own, const NodeView& node, const cluster::Survey& survey,
                             const cluster::MemberHealth* listed) {
  const auto is_own_health = [&](const Finding& each) {
    return each.id == ProblemId::member_health && listed != nullptr && each.subject == listed->member.label();
  };
  const bool is_denied = survey.failure && survey.failure->cause() == etcd::Cause::denied;
  std::erase_if(shared, [&](const Finding& each) {
    if (contains(std::vector{ProblemId::member_down, ProblemId::wiped_member, ProblemId::not_a_member,
                             ProblemId::unfinished, ProblemId::damaged_file, ProblemId::learner},
                 each.id))
      return true;
    if (is_own_health(each) && (!own.empty() || (survey.quorum.is_no() && listed->lacks_quorum))) return true;
    if (each.id == ProblemId::member_health) return is_denied;
    // With no other member, an unknown quorum only repeats that this member is down.
    return each.id == ProblemId::quorum_unknown && !own.empty() && survey.voters(node.identity.member_id) == 0 &&
           node.state.peer_urls.empty();
  });

  for (auto& each : shared) {
    // While this node's member is down, quorum may come back with it.
    if (each.id == ProblemId::no_quorum && own.empty() && listed != nullptr && is_majority_lost(survey))
      each.command = "etcdboot recover";
    if (is_own_health(each) && advice_for_known_cause(*listed, survey).empty())
      each.fix = "see etcd's log on this node, and check that no firewall shuts its client or peer port";
    if (each.id == ProblemId::quorum_unknown && is_denied) each.command = grant_root_role();
  }
  return shared;
}

Findings worst_first(const Findings& findings) {
  const auto rank = [](const Finding& each) { return std::pair(each.severity == Severity::warning, rank_of(each.id)); };
  auto sorted = findings;
  std::ranges::stable_sort(sorted, {}, rank);

  Findings kept;
  for (const auto& finding : sorted) {
    if (std::ranges::none_of(kept, [&](const Finding& other) { return is_same(finding, other); }))
      kept.push_back(finding);
  }
  return kept;
}

}  // namespace etcdboot::phases
