#pragma once

#include <string>

#include "lib/etcd/types.hpp"
#include "lib/pki/certificate.hpp"

/// The cluster-wide config in etcd. Root on every node acts on it and any client can write a key, so it is signed.
namespace etcdboot::cluster {

constexpr const char* config_key = "/etcdboot/config";

/// The value to store in place of `earlier`, which must be freshly read: `yaml`, signed with a member's peer key.
std::string sign_config(const std::string& yaml, const pki::Pair& peer, const etcd::KeyValue& earlier);
/// The random mark that a cluster's first stored config gets, and later ones keep; or "". etcd derives its own ids from
/// the founders' URLs, so they do not tell a cluster from an earlier one under the same names.
std::string founding_mark(const std::string& stored);

/// The YAML in a stored value. Throws an Error unless its signer has a serverAuth certificate from `authority`, which
/// may have expired since, and is not among the `revoked`.
std::string verify_config(const std::string& stored, const std::string& authority, const Strings& revoked = {});
/// The YAML and the signer that a stored value claims. Neither function checks the signature.
std::string unverified_config(const std::string& stored);
std::string signer_of_config(const std::string& stored);

/// A stored config that has been verified. Every field is empty if no config is stored.
struct Upload {
  std::string yaml = {};
  std::string founding_mark = {};
  /// Grows with each upload, which reveals an old value that was put back. It is 0 if the order is not signed, as in
  /// uploads by the first release.
  std::uint64_t order = 0;

  /// Differs for each upload, even of the same config.
  std::string id() const;
};
/// Throws as `verify_config` does.
Upload verify_upload(const etcd::KeyValue& stored, const std::string& authority, const Strings& revoked = {});
/// The value to store for `upload`, with its order and founding mark unchanged, signed with `peer`.
std::string sign_upload(const Upload& upload, const pki::Pair& peer);

/// Why this certificate may not sign for a member, or "".
std::string signer_fault(const std::string& signer, const std::string& authority, const Strings& revoked);

}  // namespace etcdboot::cluster
