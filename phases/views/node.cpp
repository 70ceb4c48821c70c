#include "phases/views/node.hpp"

#include "lib/pki/store.hpp"

namespace etcdboot::phases {
namespace {

// The definition that says where the member's data is now.
struct MemberInRecord {
  std::string operator()(const node::SealRecord& record) const { return record.sealed; }
  std::string operator()(const node::ChangeRecord& record) const { return record.new_member; }
  std::string operator()(const node::RestoreRecord& record) const {
    const bool is_new = record.stage == node::RestoreRecord::Stage::starting || record.old_member.empty();
    return is_new ? record.new_member : record.old_member;
  }
  std::string operator()(const auto& record) const { return record.member; }
};

}  // namespace

DataView observe_data(const World& world, const member::Spec& member) {
  if (member.data_dir().empty()) return {};
  const node::Data data(world.files, member);
  const bool is_held = data.process() != 0;
  // A copy under --rootfs says nothing of the member that it was taken from.
  return {
      data.directory(), data.wal_dir(),
      data.exists(),    world.files.exists(data.database()),
      data.wal(),       is_held || !world.files.is_rooted() ? Fact::known(is_held) : Fact::unknown("under --rootfs")};
}

const member::Spec& NodeView::require_member() const {
  if (member) return *member;
  throw Error(
      Exit::preflight, ProblemId::no_member, "this node has no etcd member: " + format->describe_absence(),
      "run `etcdboot up`, `etcdboot init` or `etcdboot join` first; to ask a cluster from elsewhere, pass --endpoints");
}

std::optional<member::Spec> observe_installed(const World& world) {
  const auto text = world.supervisor.installed();
  return text ? std::optional(world.format().parse(*text, world.files.real(world.format().file()))) : std::nullopt;
}

NodeView observe_node(const World& world, const std::string& certificates_dir, OnDamage on_damage) {
  NodeView node{&world.format(), world.facts(), world.clock.now()};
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
  read([&] { node.member = node.installed = observe_installed(world); });
  read([&] { node.journal = node::load_journal(world.files); });
  const auto in_journal = node.journal ? std::visit(MemberInRecord(), *node.journal) : "";
  for (const auto& text : {in_journal, node.state.member}) {
    if (!node.member && !text.empty()) read([&] { node.member = world.saved_member(text); });
  }
  node.certificates_dir = node.member                ? node.member->certificates_dir()
                          : certificates_dir.empty() ? pki::Needs().directory
                                                     : certificates_dir;
  node.certificates = pki::load(world.files, node.certificates_dir);
  node.spares = node::load_spares(world.files);
  node.restart_due = node::load_restart_due(world.files);
  if (node.member) node.data = observe_data(world, *node.member);

  node.identity = {node.state.cluster_id, node.state.member_id};
  if (const auto* join = node.unfinished<node::JoinRecord>()) {
    node.identity = {join->next.cluster_id, join->member_id};
    append(node.state.endpoints, join->endpoints);
  }
  if (const auto* change = node.unfinished<node::ChangeRecord>()) append(node.state.endpoints, change->endpoints);
  if (node.data.wal.identity.member_id != 0) node.identity = node.data.wal.identity;
  read([&] { node.last_seen = node::load_last_seen(world.files, node.identity.cluster_id); });
  return node;
}

}  // namespace etcdboot::phases
