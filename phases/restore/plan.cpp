#include "phases/restore/plan.hpp"

#include <fmt/core.h>

#include "lib/cluster/stored_config.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/text/path.hpp"
#include "phases/checks/alarms.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/room.hpp"
#include "phases/restore/plan_config.hpp"
#include "phases/snapshot/plan_verify.hpp"
#include "phases/trust/plan_record.hpp"

namespace etcdboot::phases {
namespace {

void render_alone(RestorePlan& plan, SavedInputs saved, const host::Facts& facts) {
  saved.inputs.membership.peers.clear();
  saved.inputs.membership.srv_fits = true;
  plan.rendered = render_after(saved.inputs, facts, plan.diagnostics);
  plan.next = std::move(saved.next);
}

// A host may have just one of the two CAs of a rotation that the record is in the middle of. With its key, the new
// cluster keeps to that one.
cluster::Trust fitted_to_host(const cluster::Trust& trust, const NodeView& node) {
  const auto& file = node.certificates[pki::Role::ca].certificate;
  const bool fits =
      pki::same_authority(file, trust.wanted()) && (!trust.is_rotating() || pki::same_authority(file, trust.leaving()));
  if (trust.stage == cluster::Trust::Stage::none || fits) return trust;
  const cluster::Trust plain{.order = trust.order,
                             .former = pki::without_authorities(trust.with_all_known(""), file),
                             .revoked = trust.revoked,
                             .list = trust.list};
  return signed_successor(node, plain, plain, 0).value_or(trust);
}

cluster::Trust trust_for_restore(const NodeView& node, const std::string& in_snapshot, Diagnostics& diagnostics) {
  const auto verdict = cluster::judge_trust(in_snapshot, node.certificates);
  const auto found = cluster::Trust::parse(in_snapshot).value_or(cluster::Trust());
  if (verdict.kind != cluster::TrustVerdict::Kind::sound && found.order > verdict.trust.order)
    diagnostics.warn(
        {}, "no CA on this host has signed the snapshot's record of trust, so what only that revokes is valid");
  return fitted_to_host(verdict.trust, node);
}

Strings swap_actions(const RestorePlan& plan, const NodeView& node, const DataView& in_the_way) {
  Strings actions;
  if (node.installed) actions.emplace_back("stop etcd");
  for (const auto& data : {node.installed ? node.data : DataView(), in_the_way}) {
    if (data.exists) add_once(actions, "set aside the data in " + path::join(data.directory, "member"));
  }
  actions.push_back("start " + plan.rendered.member().name() + " as a cluster of one");
  return actions;
}

Finding has_quorum() {
  return {ProblemId::has_quorum, "cluster", "the cluster has quorum, and recover would split it in two",
          std::string("`etcdboot status` names the dead members to remove; if this one is broken or removed, use ") +
              replacing_join};
}

Finding majority_alive(const std::string& evidence) {
  return {ProblemId::majority_alive, "cluster",
          "a majority of the voters answers or may be alive, and recover would stop them for good: " + evidence,
          "bring quorum back: open the ports between the members, or run `etcdboot certs renew` on each; or stop the "
          "others "
          "first with `etcdboot reset --local`"};
}

// A restore gives the cluster and its member new ids.
bool is_successor(const etcd::MemberList& list, const std::vector<etcd::Member>& named, etcd::Id own_cluster) {
  const auto is_listed = [&](const etcd::Member& member) { return list.find(member.id) != nullptr; };
  return !list.members.empty() && list.cluster_id != own_cluster && first_where(named, is_listed) == nullptr;
}

Finding successor_found(const NodeView& node, const etcd::PeerAnswer& answer) {
  net::Urls endpoints;
  for (const auto& member : answer.list.members) append(endpoints, member.client_urls);
  const auto url = answer.url.str();
  return {ProblemId::old_members, url,
          "the former member at " + url +
              " serves a new cluster, as after a restore there; only one node restores, and the others join it",
          (node.installed || node.data.exists ? "run `etcdboot reset --local --keep-ca` here, and then " : "") +
              join_advice(endpoints, node.member ? node.member->name() : text::lower(node.facts.name), false)};
}

}  // namespace

RestorePlan render_restored(NodeView node, const UserConfig& user, const SnapshotView& snapshot,
                            const std::string& former_ca) {
  RestorePlan plan{{}, user.diagnostics};
  const auto& values = snapshot.contents.values;
  plan.trust = trust_for_restore(node, values.at(cluster::trust_key), plan.diagnostics);
  node.state.stored_config = config_for_restore(node, user, snapshot, former_ca, plan);
  adopt_if_unknown(node, plan.diagnostics, OnLoss::warn);
  const auto program = bring_release_back(node, user, snapshot, plan);
  auto saved = saved_inputs(node, user, nullptr, LostAddress::detect_anew, plan.trust);
  if (!program.empty()) saved.inputs.running_image = program;
  render_alone(plan, std::move(saved), node.facts);
  return plan;
}

RestorePlan render_recovered(NodeView node, const UserConfig& user, const std::string& config_on_disk) {
  RestorePlan plan{{}, user.diagnostics};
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

void keep_slot(RestorePlan& plan, const Inventory& inventory, const net::Urls& listed,
               const std::vector<etcd::Member>& named, const pki::Bundle& certificates) {
  const auto& member = plan.rendered.member();
  // With no CA here, one is made.
  const auto can_have = [&](const net::Urls& urls) {
    return certificates[pki::Role::ca].certificate.empty() || can_have_hosts(certificates, urls);
  };
  const auto may_lead_here = [&](const net::Urls& urls) {
    return !inventory.names.same_peers(urls, member.peer_urls()).is_no();
  };
  const auto slots = inventory.slots_of(member);
  for (const auto& urls : {slots.size() == 1 ? slots.front().urls : net::Urls(), listed}) {
    if (urls.empty() || !may_lead_here(urls) || !can_have(urls)) continue;
    add_target_names(plan.rendered.needs, plan.peer_urls = urls);
    return;
  }
  plan.peer_urls = member.peer_urls();
  for (const auto& former : named) {
    const auto& urls = former.peer_urls;
    if (!may_lead_here(urls) || !can_have(urls)) continue;
    add_target_names(plan.rendered.needs, urls);
    if (inventory.names.same_peers(urls, member.peer_urls()).is_yes()) plan.peer_urls = urls;
  }
}

std::vector<etcd::Member> old_members(std::vector<etcd::Member> named, const net::Urls& own_urls,
                                      const net::Names& names) {
  auto seen = own_urls;
  std::erase_if(named, [&](const etcd::Member& member) {
    if (member.peer_urls.empty() || !names.leading_to(member.peer_urls, seen).empty()) return true;
    append(seen, member.peer_urls);
    return false;
  });
  return named;
}

net::Urls likely_client_urls(const std::vector<etcd::Member>& named, const net::Urls& peer_urls,
                             const member::Spec& own) {
  net::Urls urls;
  for (const auto& member : named) {
    for (const auto& peer : member.peer_urls) {
      if (!contains(peer_urls, peer)) continue;
      for (const auto& url : member.client_urls.empty() ? own.client_urls() : member.client_urls)
        add_once(urls, {url.scheme, peer.host, url.port});
    }
  }
  std::erase_if(urls, [&](const net::Url& url) { return contains(own.client_urls(), url); });
  return urls;
}

Findings check_old_members(const NodeView& node, const std::vector<etcd::Member>& named,
                           const std::vector<etcd::PeerAnswer>& answers, const net::Urls& serving) {
  net::Urls alive;
  for (const auto& answer : answers) {
    if (is_successor(answer.list, named, node.identity.cluster_id)) return {successor_found(node, answer)};
    if (answer.fault.empty() || answer.is_hidden || answer.announcement.kind == etcd::Announcement::Kind::recovering)
      alive.push_back(answer.url);
  }
  for (const auto& url : serving) {
    if (first_where(alive, [&](const net::Url& peer) { return peer.host == url.host; }) == nullptr)
      alive.push_back(url);
  }
  Findings findings;
  for (const auto& url : alive) {
    findings.push_back(
        {ProblemId::old_members, url.str(),
         "an old member still answers at " + url.str() + ", and a restore would make a second cluster beside it",
         "if that node has been restored already, join it instead. If not, run `etcdboot reset --local` there first; "
         "but if its cluster only lacks quorum, `etcdboot recover` loses less"});
  }
  return findings;
}

Decision decide_restore(const RestorePlan& plan, const NodeView& node, const DataView& in_the_way,
                        const SnapshotView& snapshot, const std::string& outage) {
  Decision decision{check_not_corrupt(snapshot.alarms, 0, snapshot.origin), swap_actions(plan, node, in_the_way)};
  append(decision.findings, plan.findings);
  const auto written_by = flags::Version::of_cluster(snapshot.contents.cluster_version);
  const auto& release = plan.rendered.image.release;
  if (written_by && release && !can_run_snapshot(release, snapshot)) {
    decision.findings.push_back(
        {ProblemId::version_skew, snapshot.origin,
         fmt::format("the snapshot is from etcd {}, which etcd {} cannot run", written_by->series(), release->str()),
         "set " + render::version_field(plan.rendered.image) + " to a release of " + written_by->series()});
  }
  // A cluster that only reads is better than none, and `defrag` may yet free it.
  for (const auto& full : check_quota(plan.rendered.member(), snapshot.file.size))
    decision.findings.push_back({full.id, Severity::warning, full.subject, full.message + "; " + full.fix});
  if (plan.certificates.issued.contains(pki::Role::ca)) {
    decision.findings.push_back(
        {ProblemId::new_ca, plan.rendered.needs.directory,
         "this host has no etcd CA, so a new one is made; every client needs a new certificate"});
  }
  if (node.data.is_open.is_yes()) {
    decision.notice = "etcd will be down for " + outage + "; longer with a large database";
    decision.question =
        fmt::format("An old member still runs here. Set its data aside, and go back to the snapshot's revision {}?",
                    snapshot.contents.revision);
  }
  return decision;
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
    // The only voter of its own list needs no other.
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
         health.member.whereabouts() + " still answers" +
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

Decision decide_recovery(const RestorePlan& plan, const NodeView& node) {
  const auto& next = plan.rendered.member();
  Decision decision{{}, {"restore a copy of the data, with the committed writes in its WAL, as a new cluster"}};
  append(decision.actions, swap_actions(plan, node, node.data));
  if (node.data.wal.kind != etcd::Wal::Kind::written)
    decision.notice = "the WAL in " + node.data.wal_dir + " is damaged or gone, so writes that only it held are lost";
  decision.question = fmt::format(
      "Make {} at {} a one-member cluster with its own data? Writes that only other members hold are lost; and if "
      "those still run somewhere out of reach, there will be two clusters.",
      next.name(), text::join(net::to_strings(next.peer_urls()), ","));
  return decision;
}

}  // namespace etcdboot::phases
