#pragma once

#include <optional>

#include "lib/host/files.hpp"
#include "lib/member/spec.hpp"

namespace etcdboot::node {

/// The user that a member's etcd runs as.
struct User {
  unsigned id = 0;
  /// Not set if only the image knows the group.
  std::optional<unsigned> group = {};

  bool operator==(const User&) const = default;
};

/// Gives the user the member's data, and lets it read the certificates and keys in etcd's folder that the member names.
/// The CA's key and the clients' keys stay as they are. No etcd of another user may be running on that data.
void grant_access(const host::Files& files, const member::Spec& member, const User& user);

}  // namespace etcdboot::node
