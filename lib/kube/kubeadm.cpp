#include "lib/kube/kubeadm.hpp"

#include <fmt/core.h>

#include "lib/pki/chain.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/pki/issue.hpp"
#include "lib/text/encoding.hpp"

namespace etcdboot::kube {
namespace {

constexpr const char* upload_certs =
    "on a control-plane node, `kubeadm init phase upload-certs --upload-certs` uploads the certificates again and "
    "prints their key";

Api::Reply get_from_kube_system(const net::Network& network, const Api& api, const std::string& path) {
  auto reply = api.get(network, "/api/v1/namespaces/kube-system/" + path);
  if (reply.status == 401) {
    throw Error(api.token.empty()
                    ? "the API server refuses these credentials"
                    : "the API server refuses the bootstrap token: it has expired, or is not for authentication",
                "on a control-plane node, `kubeadm token create --print-join-command` gives a fresh token");
  }
  return reply;
}

}  // namespace

std::string read_kubeadm_config(const net::Network& network, const Api& api) {
  const auto reply = get_from_kube_system(network, api, "configmaps/kubeadm-config");
  const auto& config = reply.json["data"]["ClusterConfiguration"].str();
  if (reply.status == 200 && !config.empty()) return config;
  const bool anonymous = api.token.empty() && api.tls.certificate.empty();
  throw Error(fmt::format("cannot read the ConfigMap kubeadm-config (HTTP status {})", reply.status),
              anonymous ? "pass --token, or use a discovery file that holds credentials"
                        : "on a control-plane node, run `kubeadm init phase upload-config kubeadm`");
}

void check_certificate_key(const std::string& key, const Origin& origin) {
  if (text::from_hex(key).value_or("").size() == 32) return;
  throw Error(Exit::invalid, {{origin, "the certificate key is malformed: it must be 64 hex digits", upload_certs}});
}

Authorities download_authorities(const net::Network& network, const Api& api, const std::string& certificate_key) {
  const auto reply = get_from_kube_system(network, api, "secrets/kubeadm-certs");
  if (reply.status == 403 || reply.status == 404) {
    throw Error("the Secret kubeadm-certs is not there: it expires after two hours, or was never uploaded",
                upload_certs);
  }
  if (reply.status != 200)
    throw Error(fmt::format("cannot read the Secret kubeadm-certs (HTTP status {})", reply.status), upload_certs);
  const auto open = [&](const char* name) {
    const auto sealed = pki::from_base64(reply.json["data"][name].str()).value_or("");
    const auto plain =
        sealed.empty() ? std::optional(sealed) : pki::decrypt(sealed, text::from_hex(certificate_key).value_or(""));
    if (!plain) throw Error("the certificate key is wrong: it does not decrypt the Secret kubeadm-certs", upload_certs);
    return *plain;
  };
  Authorities authorities{pki::Pair{open("etcd-ca.crt"), open("etcd-ca.key")},
                          pki::Pair{open("ca.crt"), open("ca.key")}};
  if (!pki::can_sign(authorities.etcd))
    throw Error("the Secret kubeadm-certs holds no etcd CA with its key", upload_certs);
  return authorities;
}

Api as_administrator(const Api& api, const pki::Pair& cluster_authority, std::time_t now) {
  const auto client = pki::short_lived_client({"kubernetes-admin", "kubeadm:cluster-admins"}, cluster_authority, now);
  auto administrator = api;
  administrator.tls = {api.tls.authority, client.certificate, client.key};
  administrator.token.clear();
  return administrator;
}

net::Urls list_etcd_endpoints(const net::Network& network, const Api& api) {
  const auto reply =
      api.get(network, "/api/v1/namespaces/kube-system/pods?labelSelector=component%3Detcd%2Ctier%3Dcontrol-plane");
  net::Urls endpoints;
  for (const auto& pod : reply.json["items"].items()) {
    append(endpoints,
           net::parse_urls(pod["metadata"]["annotations"]["kubeadm.kubernetes.io/etcd.advertise-client-urls"].str()));
  }
  return endpoints;
}

}  // namespace etcdboot::kube
