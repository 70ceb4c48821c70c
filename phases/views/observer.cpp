#include "phases/views/observer.hpp"

#include "lib/cluster/lock.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/pki/store.hpp"
#include "lib/supervisor/foreign/guard.hpp"

namespace etcdboot::phases {
namespace {

// The definition that says where the member's data is now.
struct MemberInRecord {
  std::string operator()(const node::SealRecord& record) const { return record.sealed; }
  std::string operator()(const node::ApplyRecord& record) const { return record.new_member; }
  std::string operator()(const node::AdoptRecord& record) const { return record.our_member; }
  std::string operator()(const node::RestoreRecord& record) const {
    const bool is_new = record.stage == node::RestoreRecord::Stage::starting || record.old_member.empty();
    return is_new ? record.new_member : record.old_member;
  }
  std::string operator()(const auto& record) const { return record.member; }
};

// A host that only asks a cluster: it has no member of it, or this user cannot read that.
NodeView as_guest(const World& world, const ClusterTarget& target, const std::string& certificates_dir) {
  NodeView node{&world.format(), world.facts(), world.clock.now()};
  node.client = target.tls;
  node.certificates_dir = certificates_dir.empty() ? pki::Needs().directory : certificates_dir;
  if (target.tls) {
    node.certificates[pki::Role::ca].certificate = target.tls->authority;
  } else if (!certificates_dir.empty() || std::ranges::any_of(target.endpoints, &net::Url::is_secure)) {
    node.certificates = pki::load(world.files, node.certificates_dir);
  }
  return node;
}

}  // namespace

NodeView Observer::node(OnDamage on_damage, std::string certificates_dir) const {
  if (world.ledger.expected_node) return *world.ledger.expected_node;
  if (certificates_dir.empty()) certificates_dir = target.cert_dir;
  const bool is_named = !target.endpoints.empty();
  if (target.is_other_tools ||
      (is_named && !world.system.is_root() && !world.files.write_fault(node::state_dir).empty()))
    return as_guest(world, target, certificates_dir);
  NodeView node{&world.format(), world.facts(), world.clock.now()};
  node.client = target.tls;
  const auto read = [&](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      // A denied read is no damage, and says nothing of what the file holds.
      if (on_damage == OnDamage::fail || error.id() == ProblemId::system) throw;
      node.damage.emplace_back(error.what());
    }
  };
  // A newer etcdboot's state is never passed over, as it would then be overwritten.
  node.state = node::load_state_or_none(world.files);
  read([&] { node::load_state(world.files); });
  read([&] { node.journal = node::load_journal(world.files); });
  node.spares = node::load_spares(world.files);
  node.restart_due = node::load_restart_due(world.files);
  if (node.restart_due != node::RestartDue::none) node.refused = node::load_refused(world.files);
  read([&] { node.member = node.installed = world.supervisor.installed_member(); });
  if (!node.installed) node.absence = world.supervisor.describe_absence();
  const auto in_journal = node.journal ? std::visit(MemberInRecord(), *node.journal) : "";
  for (const auto& text : {in_journal, node.state.stopped_member, node.state.member}) {
    if (!node.member && !text.empty()) read([&] { node.member = world.saved_member(text); });
  }
  node.certificates_dir = node.member                ? node.member->certificates_dir()
                          : certificates_dir.empty() ? pki::Needs().directory
                                                     : certificates_dir;
  node.certificates = pki::load(world.files, node.certificates_dir);
  if (is_named && target.tls && !target.tls->authority.empty() &&
      !pki::same_authority(target.tls->authority, node.certificates[pki::Role::ca].certificate))
    return as_guest(world, target, certificates_dir);
  if (const auto& service = node.state.former.service; !service.empty() && !node.journal)
    node.is_former_unguarded = !supervisor::is_guarded(world.files, service);
  node.open_keys = observe_open_keys(world, node.certificates_dir);
  if (node.member) node.data = observe_data(world, *node.member);

  node.identity = {node.state.cluster_id, node.state.member_id};
  if (const auto* join = node.unfinished<node::JoinRecord>()) {
    node.identity = {join->next.cluster_id, join->member_id};
    append(node.state.endpoints, join->endpoints);
  }
  if (const auto* change = node.unfinished<node::ApplyRecord>()) append(node.state.endpoints, change->endpoints);
  if (node.data.wal.identity.member_id != 0) node.identity = node.data.wal.identity;
  read([&] { node.last_seen = node::load_last_seen(world.files, node.identity.cluster_id); });
  return node;
}

cluster::Survey Observer::survey(Duration timeout) {
  auto& access = cluster();
  auto survey = access.survey_briefly(timeout);
  if (survey.source != cluster::ListSource::member) return survey;
  const auto holder = cluster::lock_holder(access.client);
  if (!holder || holder->node.starts_with(world.facts().name + "/")) return survey;
  world.events.step("waiting for quorum to come back after " + holder->work);
  const auto is_over = [&] {
    const bool is_held = cluster::lock_holder(access.client).has_value();
    survey = is_held ? access.survey() : access.survey_briefly(timeout);
    return survey.is_confirmed() || !is_held;
  };
  poll_until(world.clock, world.events, "quorum to come back", timeout, is_over, 200ms);
  return survey;
}

}  // namespace etcdboot::phases
