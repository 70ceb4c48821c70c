#pragma once

#include <string>
#include <string_view>

#include "lib/etcd/types.hpp"
#include "lib/pki/bundle.hpp"

namespace etcdboot::cluster {

/// All that one node needs to join. It never holds the CA key, yet it is an administrator's credential.
struct Invite {
  std::string name;
  /// The node's addresses and DNS names; the first is its address.
  Strings addresses;
  etcd::Id cluster_id = 0;
  net::Urls endpoints;
  pki::Bundle certificates;
  /// kubeadm's ClusterConfiguration, which the stored config overrides, and the node's own overrides. YAML, or empty.
  std::string kubeadm_config;
  std::string overrides;

  std::string serialize() const;
  /// Throws an invalid-input Error that names `source` if the file is truncated, or its certificates are invalid or
  /// expired. A `now` of 0 skips the check for expiry.
  static Invite parse(std::string_view bytes, const std::string& source, std::time_t now);
};

}  // namespace etcdboot::cluster
