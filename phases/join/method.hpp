#pragma once

#include <optional>
#include <string>

#include "lib/cluster/invite.hpp"
#include "lib/kube/api.hpp"
#include "phases/views/world.hpp"

namespace etcdboot::phases {

/// What the user typed about how to find the cluster.
struct JoinSources {
  std::string endpoint = {};
  net::Urls endpoints = {};
  /// The endpoints as the user typed them, which is how the node remembers them.
  Strings typed_endpoints = {};
  std::string invite = {};
  std::string token = {};
  std::string discovery_token = {};
  std::string tls_bootstrap_token = {};
  Strings ca_cert_hashes = {};
  bool skip_ca_verification = false;
  std::string certificate_key = {};
  std::string discovery_file = {};
};

/// How to find the cluster, from the JoinSources and the JoinConfiguration. It is checked, but not yet followed.
struct JoinMethod {
  std::optional<cluster::Invite> invite;
  /// An etcd member or, with a token, the API server.
  std::optional<net::Url> endpoint;
  net::Urls endpoints;
  std::string token;
  Strings pins;
  std::string discovery_file;
  std::string certificate_key;
  Duration patience = 10s;

  bool is_kubeadms() const { return !invite && (!discovery_file.empty() || !token.empty()); }
  /// Where to ask etcd: at what the user has typed, or else at the invite's endpoints. Not for a join by token.
  net::Urls members() const;
};
/// Throws an invalid-input Error if the sources or the JoinConfiguration are not valid.
/// `invite` is the file that the sources name, if they do.
JoinMethod read_join_method(const World& world, const JoinSources& sources, std::optional<cluster::Invite> invite,
                            const UserConfig& user, Duration timeout);
/// Reads only the part of the method that a run needs if it does not ask the cluster.
JoinMethod read_offline_join_method(const JoinSources& sources, std::optional<cluster::Invite> invite);
/// The invite file, discovery file, endpoint or SRV domain, for telling a rerun from a join to another cluster.
std::string join_method_name(const JoinSources& sources, const UserConfig& user);
/// Whether the node is to join by kubeadm's token or discovery file.
bool joins_by_kubeadm(const JoinSources& sources, const UserConfig& user);
/// The method's name if only the config's `discovery-srv` leads to the cluster; "" if the config has none.
std::string srv_method_name(const UserConfig& user);

/// What a join method leads to.
struct JoinAccess {
  /// Empty if the members are to be found by SRV records.
  net::Urls endpoints = {};
  /// The CA and the certificates that the method has brought.
  pki::Bundle offered = {};
  /// kubeadm's ClusterConfiguration as YAML, without secrets.
  std::string kubeadm_config = {};
  /// The API server, which is asked where etcd is if its own host is no member.
  std::optional<kube::Api> api = {};
  pki::Pair cluster_authority = {};
};
/// With a token or a discovery file this speaks to the API server.
JoinAccess follow_join_method(const World& world, const JoinMethod& method);
/// Where the API server has etcd's members; none if this host has no credentials that may list them.
net::Urls endpoints_from_api(const World& world, const JoinAccess& access, const std::string& certificates_dir);

}  // namespace etcdboot::phases
