#pragma once

#include "lib/etcd/client.hpp"

namespace etcdboot::etcd {

/// A number that grows with each change of users or roles, and as authentication is turned on or off; 0 if the member
/// does not tell. `known` is an earlier answer, or 0. `oldest` is the oldest release of all members, if all have told.
std::uint64_t read_auth_state(Client& member, const flags::Release& oldest, std::uint64_t known);

}  // namespace etcdboot::etcd
