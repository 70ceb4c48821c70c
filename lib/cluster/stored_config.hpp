#pragma once

#include <string>

#include "lib/pki/certificate.hpp"

/// The cluster-wide config in etcd. Root on every node acts on it and any client can write a key, so it is signed.
namespace etcdboot::cluster {

constexpr const char* config_key = "/etcdboot/config";

/// The value to store: `yaml`, signed with a member's peer key.
std::string sign_config(const std::string& yaml, const pki::Pair& peer);

/// The YAML in a stored value. Throws an Error unless its signer has a serverAuth certificate from `authority`, which
/// may have expired since.
std::string verify_config(const std::string& stored, const std::string& authority);

}  // namespace etcdboot::cluster
