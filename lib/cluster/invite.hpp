#pragma once

#include <string>
#include <string_view>

#include "lib/etcd/client.hpp"
#include "lib/pki/bundle.hpp"

namespace etcdboot::cluster {

/// What an invite holds in place of the node's keys. Those wait in etcd, encrypted, until the invite ends.
struct Ticket {
  /// A client certificate that ends with the invite.
  pki::Pair client;
  /// Decrypts the keys; 32 bytes.
  std::string secret;
  /// The serial numbers of the node's certificates, in the order of `pki::leaf_roles`.
  Strings serials;

  std::time_t ends() const { return pki::Certificate::first_in(client.certificate).not_after; }
};

/// All that one node needs to join. It never holds the CA key, yet it is an administrator's credential while it lasts.
struct Invite {
  std::string name;
  /// The node's addresses and DNS names; the first is its address.
  Strings addresses;
  etcd::Id cluster_id = 0;
  net::Urls endpoints;
  /// With a ticket, this has only the CA and the record of trust until the keys have been fetched.
  pki::Bundle certificates;
  /// kubeadm's ClusterConfiguration, which the stored config overrides, and the node's own overrides. YAML, or empty.
  std::string kubeadm_config;
  std::string overrides;
  /// Nothing for an offline invite, whose file holds the keys.
  std::optional<Ticket> ticket = {};
  /// The file, as the user named it.
  std::string source = {};

  bool has_keys() const { return !certificates[pki::Role::peer].key.empty(); }

  std::string serialize() const;
  /// Throws an invalid-input Error that names `source` if the file is truncated, or its certificates are invalid.
  static Invite parse(std::string_view bytes, const std::string& source);
  /// Throws an invalid-input Error if the certificates have expired, or the invite has ended before they were fetched.
  void require_valid(std::time_t now) const;

  // These two need a ticket, and throw a Failure.

  /// Leaves the node's keys and certificates in etcd, which deletes them after `life`.
  void deposit_keys(etcd::Client& client, Duration life) const;
  /// Throws a preflight Error if etcd does not have them.
  void fetch_keys(etcd::Client& client);
};

}  // namespace etcdboot::cluster
