#include "phases/checks/histories.hpp"

#include <fmt/core.h>

namespace etcdboot::phases {
namespace {

using cluster::Relation;

constexpr const char* reset_command = "etcdboot reset --local --keep-ca";
constexpr const char* then_join = "which sets its data aside, and then `etcdboot up` or `etcdboot join`";

std::string describe_copy(const cluster::Copy& copy) {
  return "cluster " + etcd::to_string(copy.history.name.cluster_id) +
         (copy.revision == 0 ? "" : fmt::format(" at revision {}", copy.revision));
}

std::string describe_fork(const cluster::Copy& parent, const cluster::Copy& child) {
  const auto* fork = cluster::fork_from(parent.history.name, child.history);
  if (fork == nullptr) return "";
  if (fork->revision == 0) {
    return fmt::format("cluster {} was restored in place of cluster {} on {}",
                       etcd::to_string(child.history.name.cluster_id), etcd::to_string(parent.history.name.cluster_id),
                       text::format_time(fork->time));
  }
  return fmt::format("cluster {} was restored or recovered from revision {} of cluster {} on {}",
                     etcd::to_string(child.history.name.cluster_id), fork->revision,
                     etcd::to_string(parent.history.name.cluster_id), text::format_time(fork->time));
}

}  // namespace

Findings check_against(const cluster::Copy& own, const RunningCopy& other) {
  const auto& copy = other.copy;
  const auto relation = cluster::compare(copy, own);
  const auto where = text::join(net::to_strings(other.urls), ", ");
  if (relation == Relation::parent) {
    return {{ProblemId::old_member, where,
             fmt::format("an old member has come back at {}: {}", where, describe_fork(copy, own)),
             fmt::format("run `{}` there, {}", reset_command, then_join)}};
  }
  if (relation == Relation::child) {
    return {{ProblemId::superseded, where,
             fmt::format("another cluster has taken over from this node's, and runs at {}: {}", where,
                         describe_fork(own, copy)),
             fmt::format("run `{}` here, {}", reset_command, then_join), reset_command}};
  }
  const bool has_same_id = copy.history.name.cluster_id == own.history.name.cluster_id;
  const bool is_apart = relation == Relation::rival || relation == Relation::stranger || !has_same_id;
  // A former member's host may have been given to any other cluster.
  if (!is_apart || (relation == Relation::stranger && !other.is_in_the_way)) return {};
  const auto fork = describe_fork(copy, own) + describe_fork(own, copy);
  return {
      {ProblemId::two_clusters, where,
       fmt::format("there are two clusters, and each may take writes that the other lacks: this node has {}, and {} "
                   "has {}{}{}",
                   describe_copy(own), where, describe_copy(copy), has_same_id ? " under another leader" : "",
                   fork.empty() ? "" : "; " + fork),
       fmt::format("choose the cluster that is to stay. Save the other's data with `etcdboot snapshot save FILE`; run "
                   "`{}` on all "
                   "of its nodes, which sets its data aside; and only then `etcdboot up` or `etcdboot join` on each",
                   reset_command)}};
}

Findings check_one_history(const CopiesView& copies) {
  Findings findings;
  for (const auto& other : copies.others) append(findings, check_against(copies.own, other));
  return findings;
}

}  // namespace etcdboot::phases
