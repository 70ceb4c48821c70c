#pragma once

#include <string>

#include "lib/kube/api.hpp"

/// kubeadm's discovery methods, by which a node comes to trust an API server. No message holds a secret.
namespace etcdboot::kube {

/// Each throws an invalid-input Error at `origin` if the value is malformed.
void check_token(const std::string& token, const Origin& origin);
void check_pin(const std::string& pin, const Origin& origin);

/// Reads cluster-info, and checks its signature and the pins; with no pin, the signature alone. The token is sent
/// nowhere. Waits up to `patience` for the server to start, and for the signature to appear.
Api discover_by_token(const net::Network& network, const net::Url& server, const std::string& token,
                      const Strings& pins, Duration patience);

bool is_https_url(const std::string& text);
/// The text at an https URL, which the system's CAs must vouch for. Follows redirects to other https URLs.
std::string download(const net::Network& network, std::string url);

}  // namespace etcdboot::kube
