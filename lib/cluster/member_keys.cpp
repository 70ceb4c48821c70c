#include "lib/cluster/member_keys.hpp"

namespace etcdboot::cluster {

std::string member_key(std::string_view prefix, etcd::Id member_id) {
  return std::string(prefix) + etcd::to_string(member_id);
}

std::map<etcd::Id, etcd::KeyValue> read_member_keys(etcd::Client& client, std::string_view prefix) {
  std::map<etcd::Id, etcd::KeyValue> values;
  for (const auto& [key, found] : client.get(etcd::Range::below(prefix))) {
    const auto id = etcd::parse_id(text::cut(key, prefix).after);
    if (key == member_key(prefix, id)) values[id] = found;
  }
  return values;
}

std::string text_to_sign(const std::string& kind, etcd::Id cluster_id, etcd::Id member_id, const std::string& body) {
  return "etcdboot " + kind + ", format 1\n" + etcd::to_string(cluster_id) + " " + etcd::to_string(member_id) + "\n" +
         body;
}

}  // namespace etcdboot::cluster
