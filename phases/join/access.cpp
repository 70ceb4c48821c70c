#include "phases/join/access.hpp"

#include "lib/config/read.hpp"
#include "lib/config/write.hpp"
#include "lib/doc/yaml.hpp"
#include "lib/kube/discovery.hpp"
#include "lib/kube/kubeadm.hpp"
#include "lib/text/path.hpp"
#include "phases/common/certificates.hpp"
#include "phases/common/layer.hpp"
#include "phases/common/local.hpp"

namespace etcdboot::phases {
namespace {

config::Discovery merged_discovery(const Run& run, const Given& given) {
  const auto& options = run.options;
  config::Discovery merged;
  for (const auto& node : given.inputs().nodes) {
    for (const auto field : {&config::Discovery::endpoint, &config::Discovery::token, &config::Discovery::file,
                             &config::Discovery::timeout}) {
      (merged.*field).override_with(node.discovery.*field);
    }
    if (!node.discovery.ca_cert_hashes.empty()) merged.ca_cert_hashes = node.discovery.ca_cert_hashes;
    merged.skip_ca_verification = merged.skip_ca_verification || node.discovery.skip_ca_verification;
  }
  if (!options.words.empty()) merged.endpoint = {options.words.front(), {"ENDPOINT"}};
  merged.token.override_with({options.tls_bootstrap_token, {"--tls-bootstrap-token"}});
  merged.token.override_with({options.token, {"--token"}});
  merged.token.override_with({options.discovery_token, {"--discovery-token"}});
  merged.file.override_with({options.discovery_file, {"--discovery-file"}});
  if (!options.ca_cert_hashes.empty()) merged.ca_cert_hashes.clear();
  for (const auto& pin : text::list_items(text::join(options.ca_cert_hashes, ",")))
    merged.ca_cert_hashes.push_back({pin, {"--discovery-token-ca-cert-hash"}});
  merged.skip_ca_verification = merged.skip_ca_verification || options.skip_ca_verification;
  return merged;
}

void read_kubeadm_way(Run& run, const config::Discovery& discovery, const config::Field& key, Way& way) {
  Diagnostics diagnostics;
  const auto check = [&](const config::Field& field, void (*judge)(const std::string&, const Origin&)) {
    try {
      if (field) judge(field.value, field.origin);
    } catch (const Error& error) {
      append(diagnostics.problems, error.problems());
    }
    return field.value;
  };
  way.token = check(discovery.token, kube::check_token);
  way.certificate_key = check(key, kube::check_certificate_key);
  for (const auto& pin : discovery.ca_cert_hashes) way.pins.push_back(check(pin, kube::check_pin));
  way.discovery_file = discovery.file.value;
  if (discovery.timeout)
    way.patience = std::min(way.patience, text::parse_duration(discovery.timeout.value).value_or(way.patience));
  if (!way.is_kubeadms() && (key || !way.pins.empty())) {
    diagnostics.refuse(key ? key.origin : discovery.ca_cert_hashes.front().origin,
                       "this is for a join by token, and there is no token", "pass --token too");
  }
  if (way.is_kubeadms() && way.discovery_file.empty() && way.pins.empty()) {
    if (discovery.skip_ca_verification) {
      diagnostics.warn({},
                       "the cluster's CA is not verified, so anyone who knows the token can pose as the cluster; "
                       "prefer --discovery-token-ca-cert-hash");
    } else {
      diagnostics.refuse(
          discovery.token.origin,
          "a token needs --discovery-token-ca-cert-hash, or nothing proves that the server is your cluster",
          "on a control-plane node, `kubeadm token create --print-join-command` prints it");
    }
  }
  run.settle(diagnostics);
}

kube::Api trusted_api(const Run& run, const Way& way) {
  if (way.discovery_file.empty())
    return kube::discover_by_token(way.endpoint.value_or(net::Url()), way.token, way.pins, way.patience);
  const bool is_remote = way.discovery_file.starts_with("https://");
  const auto path = run.input_path(way.discovery_file);
  auto api = is_remote ? kube::Api::from_kubeconfig(kube::download(way.discovery_file), "--discovery-file",
                                                    host::Files("/dev/null"))
                       : kube::Api::from_kubeconfig(host::read_input(path, doc::max_file_size), path, host::Files());
  if (!way.token.empty()) api.token = way.token;
  return api;
}

}  // namespace

std::string way_name(const Run& run, const Given& given) {
  if (!run.options.invite.empty()) return host::absolute(run.options.invite);
  const auto discovery = merged_discovery(run, given);
  // A URL's query or user may be a secret.
  if (discovery.file.value.starts_with("https://")) return "a discovery file's URL";
  return discovery.file       ? discovery.file.value
         : discovery.endpoint ? discovery.endpoint.value
                              : text::join(run.options.endpoints, ",");
}

Way read_way(Run& run, const Given& given, bool is_needed) {
  const auto& options = run.options;
  Way way;
  way.patience = std::min(way.patience, run.timeout);
  if (!options.invite.empty()) {
    if (!options.token.empty() || !options.discovery_file.empty())
      throw Error(Exit::invalid, "--invite and a token or discovery file are two ways to join", "use one");
    way.invite = read_invite(run);
  }
  if (!is_needed) return way;
  const auto discovery = merged_discovery(run, given);
  auto key = render::highest(given.inputs(), &config::Node::certificate_key);
  key.override_with({options.certificate_key, {"--certificate-key"}});
  if (!way.invite) read_kubeadm_way(run, discovery, key, way);
  if (discovery.endpoint && (!way.invite || !options.words.empty())) {
    way.endpoint = net::parse_endpoint(discovery.endpoint.value, way.is_kubeadms() ? 6443 : 2379);
    // It is not quoted, since a token may have slipped into its place.
    if (!way.endpoint)
      throw Error(Exit::invalid, {{discovery.endpoint.origin, "the endpoint is malformed",
                                   "write HOST:PORT, with an IPv6 address in brackets"}});
  }
  if (!way.endpoint && !way.invite && way.discovery_file.empty() && (way.is_kubeadms() || options.endpoints.empty())) {
    throw Error(
        Exit::invalid, "join needs a way to the cluster",
        "pass --invite FILE; or an etcd ENDPOINT, with the CA on this host; or the API server's ENDPOINT and --token");
  }
  return way;
}

Access open_way(const Run& run, const Way& way) {
  Access access{typed_endpoints(run), {}, {}, {}, {}};
  const bool is_typed = !access.endpoints.empty() || way.endpoint;
  if (!way.is_kubeadms()) {
    if (way.endpoint) access.endpoints.push_back(*way.endpoint);
    if (!way.invite) return access;
    return {is_typed ? access.endpoints : way.invite->endpoints,
            way.invite->certificates,
            way.invite->kubeadm_config,
            {},
            {}};
  }
  const auto& api = access.api.emplace(trusted_api(run, way));
  run.say("the API server at " + api.server.str() + " is trusted");
  Diagnostics diagnostics;
  const auto documents = config::read(kube::read_kubeadm_config(api), kubeadm_source, diagnostics);
  diagnostics.raise();
  access.kubeadm_config = config::to_yaml({documents.clusters, {}});
  if (!way.certificate_key.empty()) {
    auto authorities = kube::download_authorities(api, way.certificate_key);
    access.offered[pki::Role::ca] = std::move(authorities.etcd);
    access.cluster_authority = std::move(authorities.cluster);
  }
  access.endpoints.push_back({"https", api.server.host, 2379});
  for (const auto& cluster : documents.clusters) {
    for (const auto& arg : cluster.etcd.args) {
      if (arg.name == "advertise-client-urls") append(access.endpoints, net::parse_urls(arg.value));
    }
  }
  return access;
}

net::Urls endpoints_from_pods(const Run& run, const Access& access, const std::string& certificates_dir) {
  if (!access.api) return {};
  auto authority = access.cluster_authority;
  if (!pki::key_matches(authority)) {
    authority = {run.files.read(path::join(certificates_dir, "ca.crt")).value_or(""),
                 run.files.read(path::join(certificates_dir, "ca.key")).value_or("")};
  }
  return kube::list_etcd_endpoints(pki::key_matches(authority) ? kube::as_administrator(*access.api, authority)
                                                               : *access.api);
}

}  // namespace etcdboot::phases
