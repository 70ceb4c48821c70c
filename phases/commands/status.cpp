#include "phases/commands/status.hpp"

#include "phases/decide/status.hpp"
#include "phases/observe/kubeadm_config.hpp"

namespace etcdboot::phases {
namespace {

// Work that was cut short may have taken the member or its certificates away, and is then the thing to know.
ClusterAccess access_of(const World& world, const NodeView& node, const ClusterTarget& target) {
  try {
    return access_cluster(world, node, target.endpoints);
  } catch (const Error& error) {
    if (!node.journal) throw;
    throw error.followed_by(describe_unfinished(*node.journal).message);
  }
}

cluster::Survey survey_of(const World& world, const NodeView& node, const ClusterTarget& target, Duration timeout) {
  auto survey = access_of(world, node, target).survey(std::min<Duration>(timeout, 3s));
  // The list on the disk is stale.
  if (survey.source == cluster::ListSource::memory) survey.members.clear();
  return survey;
}

}  // namespace

StatusReport status(const World& world, const ClusterTarget& target, Duration timeout) {
  const auto node = observe_node(world, target.cert_dir, OnDamage::pass_over);
  auto survey = survey_of(world, node, target, timeout);
  const bool is_own = target.endpoints.empty();
  auto problems = find_problems(is_own ? node : NodeView(), survey,
                                node.data.is_open.is_no() ? world.supervisor.member().last_words() : "");
  auto warnings = find_warnings(node, survey, is_own);
  append(warnings, world.supervisor.held_clients());
  if (is_own && survey.is_confirmed()) append(warnings, check_kubeadm_config(world, node.state));
  return {std::move(survey), std::move(problems), std::move(warnings)};
}

cluster::Survey survey_members(const World& world, const NodeView& node, const ClusterTarget& target,
                               Duration timeout) {
  auto survey = survey_of(world, node, target, timeout);
  if (survey.members.empty())
    throw survey.failure ? Error(*survey.failure) : Error("no member answers", "see `etcdboot status`");
  if (!survey.is_confirmed()) world.events.warn("no quorum has confirmed this list; it is as one member last heard it");
  return survey;
}

etcd::MemberList list_members(const World& world, const ClusterTarget& target, Duration timeout) {
  const auto survey = survey_members(world, observe_node(world, target.cert_dir, OnDamage::pass_over), target, timeout);
  etcd::MemberList list{survey.cluster_id, {}};
  for (const auto& health : survey.members) list.members.push_back(health.member);
  return list;
}

}  // namespace etcdboot::phases
