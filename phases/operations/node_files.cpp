#include "phases/operations/node_files.hpp"

#include "lib/node/data.hpp"
#include "lib/pki/crypto.hpp"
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
  try {
    if (state.set_aside.size() != known) node::save_state(world.files, state);
  } catch (const Error& error) {
    world.events.warn(error.what());  // The note only serves --purge, and a full disk must not stop a rollback.
  }
}

Strings set_data_aside(const World& world, const member::Spec& member, const std::string& stamp) {
  auto moved = node::Data(world.files, member).set_aside(stamp);
  note_set_aside(world, moved);
  return moved;
}

void back_up_installed(const World& world, const std::string& stamp) {
  const auto ending = text::cut(path::base_name(world.format().file()), ".").after;
  if (const auto text = world.supervisor.installed())
    world.files.write(path::join(node::backups_dir, "etcd-" + stamp + "." + ending), *text);
}

void save_member_state(const World& world, node::State next, const member::Spec& member, etcd::Identity identity) {
  if (identity.member_id != 0) next.member_id = identity.member_id;
  if (identity.cluster_id != 0) next.cluster_id = identity.cluster_id;
  next.member = member.text();
  next.set_aside = node::load_state_or_none(world.files).set_aside;
  node::save_state(world.files, next);
}

}  // namespace etcdboot::phases
