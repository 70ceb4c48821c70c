#include "phases/steps/node_files.hpp"

#include "lib/config/read.hpp"
#include "lib/node/data.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/render/render.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::phases {

std::string fresh_stamp(const World& world) { return text::time_stamp(world.clock.now()) + "-" + pki::random_hex(2); }

void note_set_aside(const World& world, const Strings& paths) {
  auto state = node::load_state_or_none(world.files);
  const auto known = state.set_aside.size();
  for (const auto& path : paths) {
    if (!contains(state.set_aside, path)) world.events.step("set the data aside as " + path);
    add_once(state.set_aside, path);
  }
  // The note only serves --purge, and a full disk must not stop a rollback.
  world.events.warn_on_failure([&] {
    if (state.set_aside.size() != known) node::save_state(world.files, state);
  });
}

Strings set_data_aside(const World& world, const member::Spec& member, const std::string& stamp) {
  auto moved = node::Data(world.files, member).set_aside(stamp);
  note_set_aside(world, moved);
  return moved;
}

std::vector<member::Spec> former_places(const World& world, const member::Spec& member, const node::State& state,
                                        const std::optional<member::Spec>& former) {
  std::vector<member::Spec> places;
  if (former) places.push_back(*former);
  // `kubeadm upgrade` writes the manifest anew, from its own config alone.
  if (!state.kubeadm_config.empty()) {
    const render::Inputs inputs{.clusters = config::read_saved(state.kubeadm_config, layers::kubeadm_source).clusters};
    places.push_back(render::draft(inputs, world.facts()).member());
  }
  std::erase_if(places, [&](const member::Spec& place) {
    if (place.data_dir().empty() || place.has_same_data(member)) return true;
    const node::Data left(world.files, place);
    const node::Data present(world.files, member);
    // Data that was never this member's is not ours to move.
    const auto id = left.wal().identity.member_id;
    return (id != 0 && id != present.wal().identity.member_id) || !left.needs_block_after_move(present);
  });
  return places;
}

void close_former_places(const World& world, const member::Spec& member, const node::State& state,
                         const std::optional<member::Spec>& former) {
  for (const auto& place : former_places(world, member, state, former))
    note_set_aside(
        world, node::Data(world.files, place).block_after_move(node::Data(world.files, member), fresh_stamp(world)));
}

void back_up_installed(const World& world, const std::string& stamp) {
  const auto ending = text::cut(path::base_name(world.supervisor.file()), ".").after;
  if (const auto text = world.supervisor.installed())
    world.files.write(path::join(node::backups_dir, "etcd-" + stamp + "." + ending), *text);
}

void save_member_state(const World& world, node::State next, const member::Spec& member, etcd::Identity identity) {
  if (identity.member_id != 0) next.member_id = identity.member_id;
  if (identity.cluster_id != 0) next.cluster_id = identity.cluster_id;
  next.member = member.text();
  next.stopped_member.clear();
  next.set_aside = node::load_state_or_none(world.files).set_aside;
  node::save_state(world.files, next);
}

etcd::SnapshotFile download_snapshot(const World& world, etcd::Client& client, const std::string& path,
                                     Duration timeout) {
  return etcd::save_snapshot(client, world.files.unrooted(), path, timeout,
                             [&](std::uint64_t done, std::uint64_t total) { world.events.progress(done, total); });
}

etcd::SnapshotFile download_to_scratch(const World& world, etcd::Client& client, const node::Scratch& scratch,
                                       const std::string& path, Duration timeout,
                                       const std::function<void()>& on_data) {
  scratch.require_room(client.status().database_size);
  const auto show = [&](std::uint64_t done, std::uint64_t total) {
    if (on_data) on_data();
    world.events.progress(done, total);
  };
  etcd::SnapshotFile saved;
  scratch.write(path, [&](host::Writer& file) {
    saved = etcd::stream_snapshot(
        client, [&](std::string_view bytes) { file.append(bytes); }, timeout, show);
  });
  return saved;
}

}  // namespace etcdboot::phases
