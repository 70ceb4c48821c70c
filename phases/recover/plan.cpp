#include "phases/recover/plan.hpp"

#include <fmt/core.h>

#include "phases/checks/cluster.hpp"

namespace etcdboot::phases {
namespace {

Finding has_quorum() {
  return {ProblemId::has_quorum, "cluster", "the cluster has quorum, and recover would split it in two",
          std::string("`etcdboot status` names the dead members to remove; if this one is broken or removed, use ") +
              replacing_join};
}

Finding majority_alive(const std::string& evidence) {
  return {ProblemId::majority_alive, "cluster",
          "a majority of the voters answers or may be alive, and recover would stop them for good: " + evidence,
          "bring quorum back: open the ports between the members, or run `etcdboot certs renew` on each; or stop the "
          "others first with `etcdboot reset --local`"};
}

}  // namespace

RestorePlan render_recovered(NodeView node, const UserConfig& user, const std::string& config_on_disk) {
  RestorePlan plan{.diagnostics = user.diagnostics};
  const auto& old = node.require_member();
  if (!node.state.layer && !config_on_disk.empty()) node.state.stored_config = config_on_disk;
  adopt_if_unknown(node, plan.diagnostics, OnLoss::warn);
  auto saved = saved_inputs(node, user, nullptr, LostAddress::detect_anew);
  render::pin_image(saved.inputs, old.image());
  // The layer may be from before a move of the data that was cut short, or rolled back.
  if (!render::draft(saved_inputs(node, {}, nullptr).inputs, node.facts).member().has_same_data(old))
    pin_data(saved.inputs.nodes.back().etcd, old);
  render_alone(plan, std::move(saved), node.facts);
  return plan;
}

Findings check_recoverable_without_wal(const NodeView& node, const Fact& database_has_keys) {
  if (database_has_keys.is_yes()) return {};
  return {
      {ProblemId::no_data, node.data.directory,
       "this node has no data to recover in " + node.data.directory +
           (database_has_keys.is_no() ? ""
                                      : ": neither its WAL nor its database can be read: " + database_has_keys.cause()),
       "run recover on another member, or `etcdboot snapshot restore FILE`"}};
}

Finding other_recovery(const net::Url& rival) {
  return {ProblemId::other_recovery, rival.str(),
          "recover is running on " + rival.host + " too, and two would make two clusters",
          "let that one finish; then run `etcdboot reset --local` here, and join it"};
}

Findings check_no_other_cluster(etcd::Id cluster_id, const std::vector<PeerView>& others) {
  const auto may_be_alive = [&](const etcd::Member& member) {
    return first_where(others, [&](const PeerView& peer) {
             return contains(member.peer_urls, peer.answer.url) &&
                    (peer.answer.is_hidden || peer.answer.list.cluster_id == cluster_id);
           }) != nullptr;
  };
  for (const auto& peer : others) {
    auto voters = peer.answer.list.members;
    std::erase_if(voters, [](const etcd::Member& member) { return member.is_learner; });
    if (peer.answer.list.cluster_id != cluster_id || voters.empty()) continue;
    if (peer.is_in_quorum.is_yes()) return {has_quorum()};
    // A member that is the only voter in its own list has a quorum by itself.
    if (voters.size() == 1 && may_be_alive(voters.front())) return {has_quorum()};
    if (std::count_if(voters.begin(), voters.end(), may_be_alive) >=
        cluster::Survey::majority(static_cast<int>(voters.size())))
      return {majority_alive(peer.answer.url.str() + " answers, as do most of the voters that it lists")};
  }
  return {};
}

Findings check_no_successor(etcd::Id cluster_id, const std::vector<PeerView>& others) {
  Findings findings;
  for (const auto& peer : others) {
    const auto& list = peer.answer.list;
    const bool serves = peer.is_in_quorum.is_yes() || list.members.size() == 1;
    if (cluster_id == 0 || list.cluster_id == cluster_id || !serves) continue;
    const auto url = peer.answer.url.str();
    findings.push_back({ProblemId::second_cluster, url,
                        "the former member at " + url + " serves a new cluster, as after a restore or recovery there",
                        "to keep that one, run `etcdboot reset --local` here and join it; to keep this node's data, "
                        "reset that node"});
  }
  return findings;
}

Findings check_quorum_is_lost(const cluster::Survey& survey, etcd::Id own, const std::vector<PeerView>& others) {
  if (survey.quorum.is_yes()) return {has_quorum()};
  for (const auto& peer : others) {
    if (peer.answer.announcement.kind == etcd::Announcement::Kind::recovering) return {other_recovery(peer.answer.url)};
  }
  const bool has_list = !survey.is_guessed();
  if (has_list && survey.majority_may_live) return {majority_alive(survey.faults())};
  if (auto guards = check_no_other_cluster(survey.cluster_id, others); !guards.empty()) return guards;
  // With no list to count by, one member that may be alive can be a majority.
  const auto* hidden = first_where(others, [](const PeerView& peer) { return peer.answer.is_hidden; });
  const auto* mine = survey.find(own);
  if (!has_list && (hidden != nullptr || survey.majority_may_live)) {
    return {{ProblemId::quorum_unknown, "cluster",
             "cannot tell whether the cluster has quorum: " +
                 (hidden != nullptr ? hidden->answer.url.str() + ": " + hidden->answer.fault : survey.faults()),
             "run `etcdboot certs renew` first, here and on the others; or stop those with `etcdboot reset --local`"}};
  }
  auto findings = check_no_successor(survey.cluster_id, others);
  for (const auto& health : survey.members) {
    if (&health == mine || !health.may_be_alive()) continue;
    const bool is_behind = mine != nullptr && mine->status && health.status &&
                           health.status->committed_index <= mine->status->committed_index;
    findings.push_back(
        {ProblemId::survivor, health.member.label(),
         health.member.name_or_host() + " still answers" +
             (is_behind ? "" : ", and may hold later writes than this member; consider recovering there")});
  }
  return findings;
}

Findings check_keeps_data(const RestorePlan& plan, const member::Spec& old) {
  const auto& next = plan.rendered.member();
  if (next.has_same_data(old) && next.has_same_program(old)) return {};
  return {{ProblemId::data_left_behind, old.data_dir(),
           fmt::format("recover keeps the member's {}, data-dir and wal-dir, and the config names others",
                       old.terms().source),
           "change them afterwards, with `etcdboot apply`"}};
}

void add_recovery_steps(RestorePlan& plan, const NodeView& node) {
  const auto& next = plan.rendered.member();
  plan.add(OnlyStep::run, "restore a copy of the data, with the committed writes in its WAL, as a new cluster");
  add_swap_steps(plan, node, node.data);
  if (node.data.wal.kind != etcd::Wal::Kind::written)
    plan.notice = "the WAL in " + node.data.wal_dir + " is damaged or gone, so writes that only it held are lost";
  plan.question = fmt::format(
      "Make {} at {} a one-member cluster with its own data? Writes that only other members hold are lost; and if "
      "those still run somewhere out of reach, there will be two clusters.",
      next.name(), net::comma_list(next.peer_urls()));
}

}  // namespace etcdboot::phases
