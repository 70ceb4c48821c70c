#pragma once

#include <string>
#include <vector>

#include "lib/flags/settings.hpp"
#include "lib/flags/version.hpp"

namespace etcdboot::flags {

/// The node that flags are rendered for.
struct Machine {
  std::string name;
  net::Ip address;
  Origin address_origin = {};
  /// The addresses that it is known to have.
  std::vector<net::Subnet> subnets = {};
  /// False on a workstation, where the node may have more addresses than `subnets` shows.
  bool is_here = false;

  bool has(const net::Ip& ip) const;
};

/// The stage of a member's life for which the flags are rendered.
enum class Stage {
  found,   ///< Init: the founding flags count.
  seal,    ///< A founder whose cluster has formed: as `found`, but it can never start a new cluster.
  join,    ///< Cluster-wide founding flags are dropped, and cluster-wide advertised hosts rewritten.
  member,  ///< Apply and restore: as `join`, and the node's own founding flags are dropped too.
};

struct Membership {
  Stage stage = Stage::found;
  /// The members that are known. This node's entry is replaced, or added at the end.
  std::vector<Peer> peers = {};
  /// Whether `peers` is the live member list.
  bool is_live = false;
  /// The name of an existing member, which it keeps.
  std::string name = {};
  /// This member's peer URLs at the time that `peers` was written. While they are unchanged, `peers` is kept verbatim.
  net::Urls listed_for = {};
  /// The hosts that the member already advertises.
  Strings own_hosts = {};
  /// False if the member list must be used in place of `discovery-srv`.
  bool srv_fits = true;
  /// Whether the flags are to name no other member, so that etcd cannot start without its data.
  bool is_sealed = false;
};

struct Context {
  Release release;
  Machine machine;
  Membership membership = {};
  std::string certificates_dir = "/etc/kubernetes/pki";
  std::string dns_domain = "cluster.local";
  bool allow_unknown_flags = false;
  /// Whether a kubelet probes the member's health.
  bool is_probed = true;
  /// The path of the node's revocation list, or "" if the cluster has none.
  std::string revocation_list = {};
};

/// One source of flags.
struct Layer {
  Scope scope = Scope::node;
  std::vector<config::Arg> args = {};
  std::vector<config::Env> envs = {};
};

}  // namespace etcdboot::flags
