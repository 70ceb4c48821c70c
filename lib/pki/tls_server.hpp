#pragma once

#include "lib/net/transport.hpp"

namespace etcdboot::pki {

/// `net::Transport::serve` on a real socket, in a thread of its own.
std::unique_ptr<Background> serve_tls(const net::Url& listener, const net::Tls& tls, const net::Response& reply);

}  // namespace etcdboot::pki
