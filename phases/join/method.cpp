#include "phases/join/method.hpp"

#include "lib/config/read.hpp"
#include "lib/config/write.hpp"
#include "lib/doc/yaml.hpp"
#include "lib/kube/discovery.hpp"
#include "lib/kube/kubeadm.hpp"
#include "lib/pki/chain.hpp"
#include "lib/render/render.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::phases {
namespace {

config::Discovery merged_discovery(const JoinSources& sources, const UserConfig& user) {
  config::Discovery merged;
  for (const auto& node : user.inputs().nodes) {
    for (const auto field : {&config::Discovery::endpoint, &config::Discovery::token, &config::Discovery::file,
                             &config::Discovery::timeout}) {
      (merged.*field).override_with(node.discovery.*field);
    }
    if (!node.discovery.ca_cert_hashes.empty()) merged.ca_cert_hashes = node.discovery.ca_cert_hashes;
    merged.skip_ca_verification = merged.skip_ca_verification || node.discovery.skip_ca_verification;
  }
  if (!sources.endpoint.empty()) merged.endpoint = {sources.endpoint, {"ENDPOINT"}};
  merged.token.override_with({sources.tls_bootstrap_token, {"--tls-bootstrap-token"}});
  merged.token.override_with({sources.token, {"--token"}});
  merged.token.override_with({sources.discovery_token, {"--discovery-token"}});
  merged.file.override_with({sources.discovery_file, {"--discovery-file"}});
  if (!sources.ca_cert_hashes.empty()) merged.ca_cert_hashes.clear();
  for (const auto& pin : text::list_items(text::join(sources.ca_cert_hashes, ",")))
    merged.ca_cert_hashes.push_back({pin, {"--discovery-token-ca-cert-hash"}});
  merged.skip_ca_verification = merged.skip_ca_verification || sources.skip_ca_verification;
  return merged;
}

void read_kubeadm_method(const World& world, const config::Discovery& discovery, const config::Field& key,
                         JoinMethod& method) {
  Diagnostics diagnostics;
  const auto check = [&](const config::Field& field, void (*judge)(const std::string&, const Origin&)) {
    try {
      if (field) judge(field.value, field.origin);
    } catch (const Error& error) {
      append(diagnostics.problems, error.problems());
    }
    return field.value;
  };
  method.token = check(discovery.token, kube::check_token);
  method.certificate_key = check(key, kube::check_certificate_key);
  for (const auto& pin : discovery.ca_cert_hashes) method.pins.push_back(check(pin, kube::check_pin));
  method.discovery_file = discovery.file.value;
  if (text::has(method.discovery_file, "://") && !kube::is_https_url(method.discovery_file))
    diagnostics.refuse(discovery.file.origin, "a discovery file's URL must be https", "give an https URL, or a path");
  if (discovery.timeout)
    method.patience =
        std::min(method.patience, text::parse_duration(discovery.timeout.value).value_or(method.patience));
  if (!method.is_kubeadms() && (key || !method.pins.empty())) {
    diagnostics.refuse(key ? key.origin : discovery.ca_cert_hashes.front().origin,
                       "this is for a join by token, and there is no token", "pass --token too");
  }
  if (method.is_kubeadms() && method.discovery_file.empty() && method.pins.empty()) {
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
  world.events.report(diagnostics);
}

kube::Api trusted_api(const World& world, const JoinMethod& method) {
  if (method.discovery_file.empty())
    return kube::discover_by_token(world.network(), method.endpoint.value_or(net::Url()), method.token, method.pins,
                                   method.patience);
  const auto& file = method.discovery_file;
  if (kube::is_https_url(file))
    return kube::Api::from_remote_kubeconfig(kube::download(world.network(), file), "--discovery-file", method.token);
  return kube::Api::from_kubeconfig(world.files.read_input(file, doc::max_file_size), world.files.input_path(file),
                                    world.files.unrooted(), method.token);
}

}  // namespace

std::string join_method_name(const JoinSources& sources, const UserConfig& user) {
  if (!sources.invite.empty())
    return sources.invite == "-" ? "an invite on standard input" : host::absolute(sources.invite);
  const auto discovery = merged_discovery(sources, user);
  // A URL's query or user may be a secret.
  if (kube::is_https_url(discovery.file.value)) return "a discovery file's URL";
  if (discovery.file || discovery.endpoint) return discovery.file ? discovery.file.value : discovery.endpoint.value;
  return sources.typed_endpoints.empty() ? srv_method_name(user) : text::join(sources.typed_endpoints, ",");
}

bool joins_by_kubeadm(const JoinSources& sources, const UserConfig& user) {
  const auto discovery = merged_discovery(sources, user);
  return sources.invite.empty() && (discovery.token || discovery.file);
}

std::string srv_method_name(const UserConfig& user) {
  auto inputs = user.inputs();
  inputs.membership.stage = flags::Stage::join;
  const auto domain = render::draft(inputs, {"node"}).settings.get("discovery-srv");
  return domain.empty() ? "" : "discovery-srv=" + domain;
}

net::Urls JoinMethod::members() const {
  auto typed = endpoints;
  if (endpoint) typed.push_back(*endpoint);
  return typed.empty() && invite ? invite->endpoints : typed;
}

JoinMethod read_offline_join_method(const JoinSources& sources, std::optional<cluster::Invite> invite) {
  if (invite && (!sources.token.empty() || !sources.discovery_file.empty()))
    throw Error(Exit::invalid, "--invite and a token or discovery file are two ways to join", "use one");
  JoinMethod method;
  method.endpoints = sources.endpoints;
  method.invite = std::move(invite);
  return method;
}

JoinMethod read_join_method(const World& world, const JoinSources& sources, std::optional<cluster::Invite> invite,
                            const UserConfig& user, Duration timeout) {
  auto method = read_offline_join_method(sources, std::move(invite));
  method.patience = std::min(method.patience, timeout);
  const auto discovery = merged_discovery(sources, user);
  auto key = render::highest(user.inputs(), &config::Node::certificate_key);
  key.override_with({sources.certificate_key, {"--certificate-key"}});
  if (!method.invite) read_kubeadm_method(world, discovery, key, method);
  if (discovery.endpoint && (!method.invite || !sources.endpoint.empty())) {
    method.endpoint = net::parse_endpoint(discovery.endpoint.value, method.is_kubeadms() ? 6443 : 2379);
    // The message does not quote the endpoint, since a token may have slipped into its place.
    if (!method.endpoint)
      throw Error(Exit::invalid, {{discovery.endpoint.origin, "the endpoint is malformed",
                                   "write HOST:PORT, with an IPv6 address in brackets"}});
  }
  if (!method.endpoint && !method.invite && method.discovery_file.empty() &&
      (method.is_kubeadms() || (sources.endpoints.empty() && srv_method_name(user).empty()))) {
    throw Error(Exit::invalid, "join needs a way to the cluster",
                "pass --invite FILE; or, with the CA on this host, an etcd ENDPOINT or a config with discovery-srv; or "
                "the API server's ENDPOINT and --token");
  }
  return method;
}

JoinAccess follow_join_method(const World& world, const JoinMethod& method) {
  if (method.invite) return {method.members(), method.invite->certificates, method.invite->kubeadm_config};
  if (!method.is_kubeadms()) return {method.members()};

  JoinAccess access{method.endpoints};
  const auto& api = access.api.emplace(trusted_api(world, method));
  world.events.step("the API server at " + api.server.str() + " is trusted");
  Diagnostics diagnostics;
  const auto documents =
      config::read(kube::read_kubeadm_config(world.network(), api), layers::kubeadm_source, diagnostics);
  diagnostics.raise();
  access.kubeadm_config = config::to_yaml({documents.clusters, {}});
  if (!method.certificate_key.empty()) {
    auto authorities = kube::download_authorities(world.network(), api, method.certificate_key);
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

net::Urls endpoints_from_api(const World& world, const JoinAccess& access, const std::string& certificates_dir) {
  if (!access.api) return {};
  auto authority = access.cluster_authority;
  if (!pki::can_sign(authority)) {
    authority = {world.files.read(path::join(certificates_dir, "ca.crt")).value_or(""),
                 world.files.read(path::join(certificates_dir, "ca.key")).value_or("")};
  }
  return kube::list_etcd_endpoints(
      world.network(),
      pki::can_sign(authority) ? kube::as_administrator(*access.api, authority, world.clock.now()) : *access.api);
}

}  // namespace etcdboot::phases
