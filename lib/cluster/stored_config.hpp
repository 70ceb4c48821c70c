#pragma once

#include <string>

#include "lib/etcd/types.hpp"
#include "lib/pki/certificate.hpp"

/// The cluster-wide config in etcd. Root on every node acts on it and any client can write a key, so it is signed.
namespace etcdboot::cluster {

constexpr const char* config_key = "/etcdboot/config";

/// The value to store in place of `earlier`, which has just been read: `yaml`, signed with a member's peer key.
std::string sign_config(const std::string& yaml, const pki::Pair& peer, const etcd::KeyValue& earlier);
/// The random mark that a cluster's first stored value gets, and later ones keep; or "". etcd's own ids follow from the
/// founders' URLs, so they do not tell a cluster from an earlier one under the same names.
std::string founding_mark(const std::string& stored);

/// The YAML in a stored value. Throws an Error unless its signer has a serverAuth certificate from `authority`, which
/// may have expired since, and is not among the `revoked`.
std::string verify_config(const std::string& stored, const std::string& authority, const Strings& revoked = {});
/// What a stored value says that its YAML and its signer are.
std::string unverified_config(const std::string& stored);
std::string signer_of_config(const std::string& stored);

/// A stored value that has been verified. All is empty where none is stored.
struct Upload {
  std::string yaml = {};
  std::string founding_mark = {};
  /// Higher for each upload, so that one which is put back shows; 0 if that is not signed, as by the first release.
  std::uint64_t order = 0;

  /// Tells it from every other, also from one of the same config.
  std::string id() const;
};
/// Throws as `verify_config` does.
Upload verify_upload(const etcd::KeyValue& stored, const std::string& authority, const Strings& revoked = {});
/// The value to store for this very upload, with this signer.
std::string sign_upload(const Upload& upload, const pki::Pair& peer);

/// Why this certificate may not sign for a member, or "".
std::string signer_fault(const std::string& signer, const std::string& authority, const Strings& revoked);

}  // namespace etcdboot::cluster
