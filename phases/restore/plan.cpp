#include "phases/restore/plan.hpp"

#include <fmt/core.h>

#include "lib/pki/authorities.hpp"
#include "lib/text/path.hpp"
#include "phases/checks/alarms.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/room.hpp"
#include "phases/checks/versions.hpp"
#include "phases/restore/plan_config.hpp"
#include "phases/trust/plan_record.hpp"

namespace etcdboot::phases {
namespace {

// In the middle of a rotation, a host may have just one of the record's two CAs. If the host has that CA's key, the new
// cluster keeps to that CA.
cluster::Trust fitted_to_host(const cluster::Trust& trust, const NodeView& node) {
  const auto& file = node.certificates[pki::Role::ca].certificate;
  const bool fits = pki::same_authority(file, trust.wanted()) &&
                    (!trust.is_rotating() || pki::same_authority(file, trust.unwanted()));
  if (trust.stage == cluster::Trust::Stage::none || fits) return trust;
  const cluster::Trust plain{.order = trust.order,
                             .former = pki::without_authorities(trust.with_all_known(""), file),
                             .revoked = trust.revoked,
                             .list = trust.list,
                             .ended = trust.ended};
  return signed_successor(node, plain, plain, 0).value_or(trust);
}

cluster::Trust trust_for_restore(const NodeView& node, const std::string& in_snapshot, Diagnostics& diagnostics) {
  const auto verdict = cluster::verify_trust(in_snapshot, node.certificates);
  const auto found = cluster::Trust::parse(in_snapshot).value_or(cluster::Trust());
  if (verdict.kind != cluster::TrustVerdict::Kind::accepted && found.order > verdict.trust.order)
    diagnostics.warn(
        {}, "no CA on this host has signed the snapshot's record of trust, so what only that revokes is valid");
  return fitted_to_host(verdict.trust, node);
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
  return {
      ProblemId::old_members, url,
      "the former member at " + url +
          " serves a new cluster, as after a restore there; only one node restores, and the others join it",
      (node.installed || node.data.exists ? "run `etcdboot reset --local --keep-ca` here, and then " : "") +
          join_advice(endpoints, node.member ? node.member->name() : text::lower(node.facts.name), JoinAs::new_member)};
}

}  // namespace

RestorePlan render_restored(NodeView node, const UserConfig& user, const SnapshotView& snapshot,
                            const std::string& former_ca) {
  RestorePlan plan{.diagnostics = user.diagnostics};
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

void keep_slot(RestorePlan& plan, const Inventory& inventory, const net::Urls& listed,
               const std::vector<etcd::Member>& named, const pki::Bundle& certificates) {
  const auto& member = plan.rendered.member();
  // With no CA here, one is made.
  const auto can_have = [&](const net::Urls& urls) {
    return certificates[pki::Role::ca].certificate.empty() || certs::can_have_hosts(certificates, urls);
  };
  const auto may_lead_here = [&](const net::Urls& urls) {
    return !inventory.names.same_peers(urls, member.peer_urls()).is_no();
  };
  const auto slots = inventory.slots_of(member);
  for (const auto& urls : {slots.size() == 1 ? slots.front().urls : net::Urls(), listed}) {
    if (urls.empty() || !may_lead_here(urls) || !can_have(urls)) continue;
    certs::add_target_names(plan.rendered.needs, plan.peer_urls = urls);
    return;
  }
  plan.peer_urls = member.peer_urls();
  for (const auto& former : named) {
    const auto& urls = former.peer_urls;
    if (!may_lead_here(urls) || !can_have(urls)) continue;
    certs::add_target_names(plan.rendered.needs, urls);
    if (inventory.names.same_peers(urls, member.peer_urls()).is_yes()) plan.peer_urls = urls;
  }
}

std::vector<etcd::Member> old_members(std::vector<etcd::Member> named, const net::Urls& own_urls,
                                      const net::Names& names) {
  auto seen = own_urls;
  std::erase_if(named, [&](const etcd::Member& member) {
    if (member.peer_urls.empty() || !names.matching_peers(member.peer_urls, seen).empty()) return true;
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

void add_restore_steps(RestorePlan& plan, const NodeView& node, const DataView& in_the_way,
                       const SnapshotView& snapshot, const std::string& outage) {
  add_swap_steps(plan, node, in_the_way);
  append(plan.findings, check_not_corrupt(snapshot.alarms, 0, snapshot.origin));
  const auto written_by = flags::Version::of_cluster(snapshot.contents.cluster_version);
  const auto& release = plan.rendered.image.release;
  if (written_by && release && !can_run_data(release, written_by)) {
    plan.findings.push_back(
        {ProblemId::version_skew, snapshot.origin,
         fmt::format("the snapshot is from etcd {}, which etcd {} cannot run", written_by->series(), release->str()),
         "set " + render::version_field(plan.rendered.image) + " to a release of " + written_by->series()});
  }
  // A cluster that only reads is better than none, and `defrag` may yet free it.
  for (const auto& full : check_quota(plan.rendered.member(), snapshot.file.size))
    plan.findings.push_back({full.id, Severity::warning, full.subject, full.message + "; " + full.fix});
  if (plan.certificates.issued.contains(pki::Role::ca)) {
    plan.findings.push_back({ProblemId::new_ca, plan.rendered.needs.directory,
                             "this host has no etcd CA, so a new one is made; every client needs a new certificate"});
  }
  if (node.data.is_open.is_yes()) {
    plan.notice = "etcd will be down for " + outage + "; longer with a large database";
    plan.question =
        fmt::format("An old member still runs here. Set its data aside, and go back to the snapshot's revision {}?",
                    snapshot.contents.revision);
  }
}

void render_alone(RestorePlan& plan, SavedInputs saved, const host::Facts& facts) {
  saved.inputs.membership.peers.clear();
  saved.inputs.membership.srv_fits = true;
  plan.rendered = render_after(saved.inputs, facts, plan.diagnostics);
  plan.next = std::move(saved.next);
}

void add_swap_steps(RestorePlan& plan, const NodeView& node, const DataView& in_the_way) {
  const auto add = [&](std::string name) { plan.add(OnlyStep::run, std::move(name)); };
  if (plan.certificates.differ_from(node.certificates))
    add("write the certificates in " + plan.rendered.needs.directory);
  if (node.installed) add("stop etcd");
  for (const auto& data : {node.installed ? node.data : DataView(), in_the_way}) {
    if (data.exists) add("set aside the data in " + path::join(data.directory, "member"));
  }
  add("start " + plan.rendered.member().name() + " as a cluster of one");
}

}  // namespace etcdboot::phases
