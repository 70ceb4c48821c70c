#include "phases/views/node.hpp"

#include "lib/pki/store.hpp"

namespace etcdboot::phases {

DataView observe_data(const World& world, const member::Spec& member) {
  if (member.data_dir().empty()) return {};
  const node::Data data(world.files, member);
  return {data.directory(), data.wal_dir(), data.exists(), world.files.exists(data.database()),
          data.wal(),       data.is_open()};
}

// A group may be meant to read a member's key, such as etcd's own. None needs the CA's.
std::vector<OpenKey> observe_open_keys(const World& world, const std::string& directory) {
  std::vector<OpenKey> found;
  for (const auto& each : pki::roles) {
    const auto path = pki::key_path(directory, each.role);
    const auto access = world.files.access(path);
    if (!access) continue;
    const unsigned others = each.role == pki::Role::ca && access->group != 0 ? 0077 : 0007;
    if ((access->mode & others) == 0) continue;
    const unsigned kept = each.role == pki::Role::ca || access->group == 0 ? 0700 : 0770;
    found.push_back({path, {access->user, access->group, access->mode & kept}});
  }
  return found;
}

const member::Spec& NodeView::require_member() const {
  if (member) return *member;
  throw Error(
      Exit::preflight, ProblemId::no_member, "this node has no etcd member: " + absence,
      "run `etcdboot up`, `etcdboot init` or `etcdboot join` first; to ask a cluster from elsewhere, pass --endpoints");
}

}  // namespace etcdboot::phases
