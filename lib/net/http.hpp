#pragma once

#include "lib/net/transport.hpp"

namespace etcdboot::net {

/// libcurl is loaded when the first client is made, since linking it would double the time of every command that needs
/// no network.
std::unique_ptr<HttpClient> make_curl_client(const Tls& tls);

}  // namespace etcdboot::net
