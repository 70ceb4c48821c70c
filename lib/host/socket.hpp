#pragma once

#include "lib/diag/descriptor.hpp"
#include "lib/host/system.hpp"

/// The real `System`'s calls on sockets.
namespace etcdboot::host {

/// Throws an Error if the port cannot be bound.
Descriptor listen_on(const net::Url& listener);
std::string bind_fault(const net::Url& listener);
std::optional<net::Ip> source_towards(const net::Ip& target);

}  // namespace etcdboot::host
