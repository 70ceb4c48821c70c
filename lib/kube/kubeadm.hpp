#pragma once

#include <string>

#include "lib/kube/api.hpp"
#include "lib/pki/certificate.hpp"

/// What kubeadm keeps in a cluster's API. Each failure names the kubeadm command that repairs it.
namespace etcdboot::kube {

/// The ClusterConfiguration in `kubeadm-config`, as YAML.
std::string read_kubeadm_config(const net::Network& network, const Api& api);

/// Throws an invalid-input Error at `origin` if the key is malformed.
void check_certificate_key(const std::string& key, const Origin& origin);

struct Authorities {
  pki::Pair etcd;
  pki::Pair cluster;
};
/// The CAs in the `kubeadm-certs` Secret, decrypted.
Authorities download_authorities(const net::Network& network, const Api& api, const std::string& certificate_key);

/// `api` with an administrator's certificate from the cluster's CA, made in memory; a bootstrap token cannot list pods.
Api as_administrator(const Api& api, const pki::Pair& cluster_authority, std::time_t now);
/// The client URLs in the etcd pods' annotations, which lag behind the member list. None if listing pods is forbidden.
net::Urls list_etcd_endpoints(const net::Network& network, const Api& api);

}  // namespace etcdboot::kube
