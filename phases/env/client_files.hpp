#pragma once

#include <string>

#include "phases/views/node.hpp"

/// The files on this host with which another program can speak TLS to etcd.
namespace etcdboot::phases {

struct ClientFiles {
  /// The CA by which to check the members. All three are paths.
  std::string authority = {};
  /// Empty, like the key, if this host has no client certificate to offer.
  std::string certificate = {};
  std::string key = {};
  /// Whether etcd takes that certificate, or asks for none; as far as this host can tell.
  bool is_accepted = false;
};

enum class ClientKind {
  local_tool,  ///< The tool stays on this host, so it may use the member's own keys.
  api_server,
};

/// The first pair that etcd accepts, or else the first that is there. Throws a preflight Error if there is no CA.
ClientFiles find_client_files(const World& world, const NodeView& node, ClientKind kind);
/// The certificate that the member shows to its clients, in PEM; or "".
std::string read_server_certificate(const World& world, const member::Spec& member);

}  // namespace etcdboot::phases
