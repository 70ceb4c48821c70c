#pragma once

#include <string>

#include "lib/pki/certificate.hpp"

/// The cluster-wide config in etcd. Root on every node acts on it and any client can write a key, so it is signed.
namespace etcdboot::cluster {

constexpr const char* config_key = "/etcdboot/config";

/// The value to store in place of `earlier`, which is "" for the first: `yaml`, signed with a member's peer key.
std::string sign_config(const std::string& yaml, const pki::Pair& peer, const std::string& earlier);
/// The random mark that a cluster's first stored value gets, and later ones keep; or "". etcd's own ids follow from the
/// founders' URLs, so they do not tell a cluster from an earlier one under the same names.
std::string founding_mark(const std::string& stored);

/// The YAML in a stored value. Throws an Error unless its signer has a serverAuth certificate from `authority`, which
/// may have expired since.
std::string verify_config(const std::string& stored, const std::string& authority);

}  // namespace etcdboot::cluster
