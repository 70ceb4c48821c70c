#pragma once

#include <string>

#include "lib/net/url.hpp"

namespace etcdboot::host {

/// The proxy for a server, given HTTPS_PROXY or HTTP_PROXY, and NO_PROXY, as kubeadm chooses it; "" for none.
std::string choose_proxy(const net::Url& server, const std::string& proxy, const std::string& no_proxy);
/// `choose_proxy`, with the variables of this process's environment.
std::string proxy_for(const net::Url& server);

}  // namespace etcdboot::host
