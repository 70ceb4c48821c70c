#include "lib/kube/discovery.hpp"

#include <fmt/core.h>

#include "lib/host/proxy.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/pki/certificate.hpp"
#include "lib/pki/crypto.hpp"

namespace etcdboot::kube {
namespace {

constexpr const char* cluster_info_path = "/api/v1/namespaces/kube-public/configmaps/cluster-info";
constexpr const char* new_join_line =
    "on a control-plane node, `kubeadm token create --print-join-command` gives a fresh token and the right hash";

// cluster-info's data, once it has this token's signature.
doc::Value await_signature(const net::Network& network, const Api& api, const std::string& signature_key,
                           Duration patience) {
  Waiting waiting(network.clock, network.events);
  for (const Deadline deadline(network.clock, patience);; network.clock.pause(250ms)) {
    waiting.remind(api.server.str() + " to answer, and to know the token");
    try {
      const auto reply = api.get(network, cluster_info_path);
      if (reply.json["data"].find(signature_key) != nullptr) return reply.json["data"];
      if (reply.status == 200 && reply.json["data"].find("kubeconfig") != nullptr && deadline.has_passed()) {
        throw Error("the cluster does not know this bootstrap token: it is unknown, or has expired", new_join_line);
      }
      if (deadline.has_passed() || (reply.status != 200 && reply.status < 500)) {
        throw Error(
            fmt::format("{} does not serve kubeadm's cluster-info (HTTP status {})", api.server.str(), reply.status),
            "check the endpoint; `kubeadm init phase bootstrap-token` publishes cluster-info");
      }
    } catch (const net::TransportError& error) {
      if (deadline.has_passed() || error.kind() == net::TransportError::Kind::unanswered) {
        throw Error(error.what(), "check the endpoint, and HTTPS_PROXY and NO_PROXY");
      }
    }
  }
}

// Of a bundle of CAs, only those that are pinned are trusted.
std::string pinned_authorities(const std::string& authority, const Strings& pins) {
  std::string trusted;
  Strings found;
  for (const auto& each : pki::Certificate::parse_all(authority)) {
    found.push_back(pki::pin_of(each));
    if (first_where(pins, [&](const std::string& pin) { return pki::parse_pin(pin) == found.back(); }) != nullptr)
      trusted += each.pem;
  }
  if (trusted.empty())
    throw Error("the cluster's CA does not match --discovery-token-ca-cert-hash: it has " + text::join(found, ", "),
                new_join_line);
  return trusted;
}

// Whether `jws`, a detached JSON Web Signature, signs `content` with this bootstrap token.
bool is_signed_with(const std::string& content, const std::string& jws, const std::string& token) {
  const auto parts = text::cut(jws, "..");
  const auto expected = pki::hmac_sha256(text::cut(token, ".").after, parts.before + "." + pki::to_base64_url(content));
  return pki::same_secret(parts.after, pki::to_base64_url(expected));
}

}  // namespace

void check_token(const std::string& token, const Origin& origin) {
  const auto parts = text::cut(token, ".");
  if (parts.before.size() == 6 && parts.after.size() == 16 &&
      (parts.before + parts.after).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") == std::string::npos) {
    return;
  }
  throw Error(
      Exit::invalid,
      {{origin, "the bootstrap token is malformed: it must be 6 and 16 lower-case letters or digits, joined by a dot",
        new_join_line}});
}

void check_pin(const std::string& pin, const Origin& origin) {
  if (pki::parse_pin(pin)) return;
  throw Error(Exit::invalid,
              {{origin, "the CA certificate hash is malformed: it must be sha256: and 64 hex digits", new_join_line}});
}

Api discover_by_token(const net::Network& network, const net::Url& server, const std::string& token,
                      const Strings& pins, Duration patience) {
  const auto signature_key = "jws-kubeconfig-" + text::cut(token, ".").before;
  const auto data = await_signature(network, {server, {"", "", "", false}}, signature_key, patience);
  const auto& kubeconfig = data["kubeconfig"].str();
  if (!is_signed_with(kubeconfig, data[signature_key].str(), token)) {
    throw Error(
        "cluster-info's signature does not match the bootstrap token: the token's secret is wrong, or this is not your "
        "cluster",
        new_join_line);
  }

  const auto authority = Api::from_remote_kubeconfig(kubeconfig, "cluster-info").tls.authority;
  if (authority.empty())
    throw Error("cluster-info has no CA", "`kubeadm init phase bootstrap-token` publishes it again");
  Api api{server, {pins.empty() ? authority : pinned_authorities(authority, pins)}};
  if (api.get(network, cluster_info_path).json["data"]["kubeconfig"].str() != kubeconfig) {
    throw Error("cluster-info changed when it was read again over verified TLS",
                "run the command again; if this repeats, something stands between this host and the cluster");
  }
  api.token = token;
  return api;
}

bool is_https_url(const std::string& text) { return text::lower(text).starts_with("https://"); }

std::string download(const net::Network& network, std::string url) {
  constexpr int most_redirects = 10;
  for (int redirects = 0; redirects <= most_redirects; ++redirects) {
    const auto rest = text::cut(url, "://").after;
    const auto address = rest.substr(0, rest.find_first_of("/?#"));
    const auto server = net::parse_endpoint(address.substr(address.rfind('@') + 1), 443);
    if (!server) throw Error(Exit::invalid, "the discovery file's URL is malformed", "write it as https://HOST/PATH");
    net::Request request{url, 30s};
    request.proxy = host::proxy_for(*server);
    net::Response response;
    try {
      response = network.transport.client({})->send(request);
    } catch (const net::TransportError& error) {
      throw Error("cannot download the discovery file from " + server->str() + ": " + error.what(), "check the URL");
    }
    if (response.status == 200) return std::move(response.body);
    if (response.status / 100 != 3 || response.redirect.empty())
      throw Error(fmt::format("{} answers {} for the discovery file", server->str(), response.status), "check the URL");
    if (!is_https_url(response.redirect)) {
      throw Error(server->str() + " redirects to a URL that is not https, where nothing vouches for the discovery file",
                  "download it by hand, check it, and name the file");
    }
    url = response.redirect;
  }
  throw Error("the discovery file's URL redirects too often", "check the URL");
}

}  // namespace etcdboot::kube
