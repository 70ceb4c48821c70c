#include "phases/views/node.hpp"

namespace etcdboot::phases {

DataView observe_data(const World& world, const member::Spec& member) {
  if (member.data_dir().empty()) return {};
  const node::Data data(world.files, member);
  return {data.directory(), data.wal_dir(), data.exists(), world.files.exists(data.database()),
          data.wal(),       data.is_open()};
}

const member::Spec& NodeView::require_member() const {
  if (member) return *member;
  throw Error(
      Exit::preflight, ProblemId::no_member, "this node has no etcd member: " + absence,
      "run `etcdboot up`, `etcdboot init` or `etcdboot join` first; to ask a cluster from elsewhere, pass --endpoints");
}

}  // namespace etcdboot::phases
