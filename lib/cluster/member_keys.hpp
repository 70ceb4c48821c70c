#pragma once

#include "lib/etcd/client.hpp"

/// Keys in etcd of which each member has its own, below a prefix. Any client can write one, so the member signs it.
namespace etcdboot::cluster {

std::string member_key(std::string_view prefix, etcd::Id member_id);
std::map<etcd::Id, etcd::KeyValue> read_member_keys(etcd::Client& client, std::string_view prefix);
/// The text to sign. The kind and the ids keep a value from passing for another.
std::string text_to_sign(const std::string& kind, etcd::Id cluster_id, etcd::Id member_id, const std::string& body);

}  // namespace etcdboot::cluster
