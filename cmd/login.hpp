#pragma once

#include "cmd/arguments.hpp"
#include "cmd/streams.hpp"
#include "lib/net/login.hpp"

namespace etcdboot::phases {
struct World;
}

namespace etcdboot::cmd {

/// The user of etcd's own authentication: by the flags, by etcdctl's variables, or by the node's file of variables. It
/// asks for a password that none of these has. Throws an invalid-usage Error, which never quotes a password.
net::Login login_in(const Arguments& arguments, const phases::World& world, Streams& streams, bool asks_etcd);

}  // namespace etcdboot::cmd
