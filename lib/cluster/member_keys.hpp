#pragma once

#include "lib/etcd/client.hpp"

/// Keys in etcd below a prefix, one for each member. Any client can write such a key, so the member signs its value.
namespace etcdboot::cluster {

std::string member_key(std::string_view prefix, etcd::Id member_id);
std::map<etcd::Id, etcd::KeyValue> read_member_keys(etcd::Client& client, std::string_view prefix);
/// The kind and the ids are signed too, so that a value cannot be reused for another purpose, cluster or member.
std::string text_to_sign(const std::string& kind, etcd::Id cluster_id, etcd::Id member_id, const std::string& body);

}  // namespace etcdboot::cluster
