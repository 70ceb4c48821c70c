#pragma once

#include <optional>
#include <string>

#include "lib/cluster/invite.hpp"
#include "lib/kube/api.hpp"
#include "phases/common/given.hpp"

namespace etcdboot::phases {

/// How the user said to find the cluster, from flags and from the JoinConfiguration. It is checked, and nothing more.
struct Way {
  std::optional<cluster::Invite> invite;
  /// An etcd member or, with a token, the API server.
  std::optional<net::Url> endpoint;
  std::string token;
  Strings pins;
  std::string discovery_file;
  std::string certificate_key;
  Duration patience = 10s;

  bool is_kubeadms() const { return !invite && (!discovery_file.empty() || !token.empty()); }
};
/// Throws an invalid-input Error. `is_needed` is false for a run that can do without the cluster.
Way read_way(Run& run, const Given& given, bool is_needed);
/// The invite file, discovery file or endpoint, for telling a rerun from a join to another cluster.
std::string way_name(const Run& run, const Given& given);

/// What that way leads to.
struct Access {
  net::Urls endpoints;
  /// The CA and the certificates that came with it.
  pki::Bundle offered;
  /// As YAML, without secrets.
  std::string kubeadm_config;
  /// For listing the etcd pods, if the API server's host is no member.
  std::optional<kube::Api> api;
  pki::Pair cluster_authority;
};
/// With a token or a discovery file this speaks to the API server. It writes nothing.
Access open_way(const Run& run, const Way& way);

/// The endpoints on the etcd pods; none if this host has no credentials that may list them.
net::Urls endpoints_from_pods(const Run& run, const Access& access, const std::string& certificates_dir);

}  // namespace etcdboot::phases
