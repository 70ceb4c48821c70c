#include "phases/restore/observe.hpp"

#include "lib/layers/node_layer.hpp"
#include "lib/pki/store.hpp"
#include "lib/render/needs.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/trust_files.hpp"
#include "phases/checks/versions.hpp"
#include "phases/snapshot/restore_tool.hpp"
#include "phases/steps/report.hpp"

namespace etcdboot::phases {

NodeView observe_damaged_node(const World& world, const UserConfig& user) {
  auto node = Observer(world).node(OnDamage::pass_over, render::read_needs(user.inputs()).directory);
  for (const auto& damage : node.damage) world.events.warn(damage + "; going on without it");
  return node;
}

void check_restore(Executor& executor, const NodeView& node, RestorePlan& plan,
                   const std::optional<cluster::Invite>& invite, std::uint64_t bytes, MissingCa missing_ca) {
  const auto& world = executor.world;
  world.events.report(plan.diagnostics);
  executor.require(check_live_changes(plan.rendered.image.release));
  executor.require_live();
  executor.check([&] {
    auto have = pki::load(world.files, plan.rendered.needs.directory);
    if (!plan.authority.certificate.empty()) have[pki::Role::ca] = plan.authority;
    plan.certificates = try_member_certificates(world, have, plan.rendered.needs, invite, plan.trust, missing_ca);
    return check_still_accepted(plan.certificates.bundle, cluster::own_trust(plan.certificates.bundle));
  });
  if (!executor.can_check_host()) return;
  executor.check([&] {
    const auto running = node.installed || node.data.is_open.is_yes() ? node.member : std::nullopt;
    auto findings = check_host_for(executor, plan.rendered, running, plan.certificates.bundle, bytes);
    append(findings, check_restore_tool(world, plan.rendered));
    return findings;
  });
}

std::vector<etcd::Member> members_on_disk(const World& world, const NodeView& node) {
  auto members = node.data.has_database
                     ? etcd::read_stored_members(world.files, node::Data(world.files, *node.member).database())
                     : std::vector<etcd::Member>();
  for (const auto& url : node.state.peer_urls) members.push_back({0, "", {url}});
  return members;
}

net::Urls note_other_members(const World& world, const NodeView& node, const std::vector<etcd::Member>& named,
                             RestorePlan& plan) {
  auto own = own_peer_urls(plan.rendered.member());
  append(own, plan.peer_urls);
  if (node.member) append(own, own_peer_urls(*node.member));
  net::Urls urls;
  for (const auto& member : named) append(urls, member.peer_urls);
  const auto names = world.resolver.resolve_hosts({own, urls});
  urls.clear();
  for (const auto& member : old_members(named, own, names)) {
    if (member.id != 0 && member.id == node.identity.member_id) continue;
    add_once(plan.former_members, member.name_or_host());
    append(urls, member.peer_urls);
  }
  std::sort(plan.former_members.begin(), plan.former_members.end());
  return urls;
}

render::Plan draft_with_slots(const NodeView& node, const std::string& stored_config, const UserConfig& user) {
  auto state = node.state;
  state.stored_config = stored_config;
  auto inputs = layers::inputs_of(state);
  user.add_to(inputs);
  return render::draft(inputs, node.facts);
}

void find_slot(const World& world, const NodeView& node, Inventory inventory, const std::vector<etcd::Member>& named,
               RestorePlan& plan) {
  const auto* own =
      first_where(named, [&](const etcd::Member& each) { return each.id != 0 && each.id == node.identity.member_id; });
  auto urls = plan.rendered.member().peer_urls();
  append(urls, node.last_seen.peer_urls);
  for (const auto& member : named) append(urls, member.peer_urls);
  look_up_more(world, inventory.names, urls);
  keep_slot(plan, inventory, own != nullptr ? own->peer_urls : node.last_seen.peer_urls, named, node.certificates);
  plan.fork.is_in_place =
      first_where(named, [&](const etcd::Member& each) {
        return &each == own || !inventory.names.matching_peers(each.peer_urls, plan.peer_urls).empty();
      }) != nullptr;
}

RestoreReport report_of_restored(const Executor& executor, const Strings& former) {
  const auto& world = executor.world;
  if (!former.empty()) {
    world.events.note(
        "these nodes may have been members; before one starts etcd again, run `etcdboot reset --local` on it, and "
        "then join it anew: " +
        text::join(former, ", "));
  }
  report_quietly(executor);
  auto client = own_client(world, executor.observer.node().require_member());
  return {{}, etcd::retrying(client, executor.timeout(), [&] { return client.status(); }), former};
}

}  // namespace etcdboot::phases
