#pragma once

#include <optional>

#include "lib/net/login.hpp"
#include "phases/views/world.hpp"

/// Which cluster a command asks, and as whom: by its flags, by etcdctl's variables, or by what runs on this host.
namespace etcdboot::phases {

/// Paths, each of which may be empty.
struct ClientPaths {
  std::string authority = {};
  std::string certificate = {};
  std::string key = {};

  bool operator==(const ClientPaths&) const = default;
};

/// Which cluster a command is for, if not this node's own.
struct ClusterTarget {
  net::Urls endpoints = {};
  /// An absolute path to kubeadm's layout, which is used only on a host without a member.
  std::string cert_dir = {};
  ClientPaths paths = {};
  /// What to show the cluster in place of this node's own certificates.
  std::optional<net::Tls> tls = {};
  /// Whether all this comes from another tool's etcd on this host.
  bool is_other_tools = false;
};

/// Where a command looks for what its flags leave open.
enum class Fallback { none, variables, variables_and_other_etcd };
/// Completes `typed`, and reads its files. Throws an invalid-input Error.
ClusterTarget find_target(const World& world, ClusterTarget typed, Fallback fallback);
/// `origin` is the flag or variable. Throws an invalid-input Error.
net::Urls parse_endpoints(const Strings& typed, const std::string& origin);

/// The user and password in the node's file of variables, with which its timer logs in.
net::Login node_login(const World& world);

}  // namespace etcdboot::phases
