#include "lib/render/needs.hpp"

#include <fmt/core.h>

#include "lib/flags/expand.hpp"
#include "lib/pki/issue.hpp"
#include "lib/pki/store.hpp"
#include "lib/render/allowed_names.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::render {
namespace {

void read_validity(const config::Field& field, const char* name, Duration& validity, Diagnostics& diagnostics) {
  if (!field) return;
  const auto duration = text::parse_duration(field.value);
  if (duration && *duration >= 1s) {
    validity = *duration;
  } else {
    diagnostics.refuse(field.origin, fmt::format("{} {} is not a positive duration", name, text::quote(field.value)),
                       "write it in hours, as 8760h for a year; there is no unit for days");
  }
}

void add_listed(Strings& sans, const config::Fields& listed, const flags::Machine& machine, Diagnostics& diagnostics) {
  for (const auto& field : listed) {
    const auto san = as_san(flags::expand_placeholders(field.value, machine));
    if (net::Ip::parse(san) || net::is_host_name(san.substr(san.starts_with("*.") ? 2 : 0))) {
      sans.push_back(san);
    } else {
      diagnostics.refuse(field.origin,
                         "the SAN " + text::quote(field.value) + " is neither an IP address nor a DNS name",
                         "give each address or name as an item of its own, with no scheme or port");
    }
  }
}

enum class Loopback { include, skip };

void add_hosts(Strings& sans, const net::Urls& urls, Loopback loopback) {
  for (const auto& url : urls) {
    if (!url.is_unix() && !url.is_wildcard() && (loopback == Loopback::include || !url.is_loopback()))
      sans.push_back(as_san(url.host));
  }
}

// Only a warning, since the node may bring certificates of its own. Preflight judges the real ones.
void check_allowed_names(const pki::Needs& needs, const flags::Settings& settings, const flags::Context& context,
                         Diagnostics& diagnostics) {
  if (context.machine.is_here && context.membership.stage == flags::Stage::member) return;
  const pki::Certificate peer{needs.node_name, pki::sans_to_issue(pki::Role::peer, needs)};
  const bool is_ours = settings.get("peer-cert-file") == pki::certificate_path(needs.directory, pki::Role::peer);
  if (const auto fault = name_fault(settings, context.release, Port::peer, peer); is_ours && !fault.empty()) {
    diagnostics.warn(settings.origin_of({"peer-cert-allowed-cn", "peer-cert-allowed-hostname"}),
                     "a peer certificate that etcdboot issues for " + needs.node_name + " would not pass: " + fault);
  }
  if (const auto fault = name_fault(settings, context.release, Port::client, pki::Certificate()); !fault.empty()) {
    diagnostics.warn(settings.origin_of({"client-cert-allowed-hostname"}),
                     "a client certificate that etcdboot issues would not pass: " + fault);
  }
}

}  // namespace

std::string as_san(const std::string& host) {
  if (const auto ip = net::Ip::parse(host)) return ip->str();
  return text::lower(host.ends_with('.') ? host.substr(0, host.size() - 1) : host);
}

pki::Needs read_needs(const Inputs& inputs, Diagnostics& diagnostics) {
  pki::Needs needs;
  if (const auto folder = highest(inputs, &config::Cluster::certificates_dir);
      folder.value.starts_with('/') && !text::has(folder.value, ":")) {
    needs.directory = path::clean(folder.value);
  } else if (folder) {
    diagnostics.refuse(folder.origin, "certificatesDir " + text::quote(folder.value) + " cannot be mounted",
                       "give an absolute path with no colon");
  }
  if (const auto algorithm = highest(inputs, &config::Cluster::encryption_algorithm);
      contains(pki::algorithms(), text::upper(algorithm.value))) {
    needs.algorithm = text::upper(algorithm.value);
  } else if (algorithm) {
    diagnostics.refuse(algorithm.origin, "encryptionAlgorithm " + text::quote(algorithm.value) + " is not known",
                       "write one of " + text::join(pki::algorithms(), ", "));
  }
  const auto validity = highest(inputs, &config::Cluster::certificate_validity);
  read_validity(validity, "certificateValidityPeriod", needs.validity, diagnostics);
  read_validity(highest(inputs, &config::Cluster::ca_validity), "caCertificateValidityPeriod", needs.ca_validity,
                diagnostics);
  if (validity && needs.validity > needs.ca_validity)
    diagnostics.warn(validity.origin, "certificates will outlast their CA, and stop working when the CA expires");
  return needs;
}

pki::Needs read_needs(const Inputs& inputs) {
  Diagnostics ignored;
  return read_needs(inputs, ignored);
}

void add_sans(pki::Needs& needs, const Inputs& inputs, const flags::Settings& settings, const flags::Context& context,
              Diagnostics& diagnostics) {
  const auto& machine = context.machine;
  needs.node_name = machine.name;
  Strings server{machine.address.str()};
  Strings peer = server;
  for (const auto* section : sections(inputs)) {
    add_listed(server, section->server_sans, machine, diagnostics);
    add_listed(peer, section->peer_sans, machine, diagnostics);
  }
  for (const auto* flag : {"advertise-client-urls", "listen-client-urls", "listen-client-http-urls"})
    add_hosts(server, settings.urls(flag), Loopback::include);
  auto metrics = settings.urls("listen-metrics-urls");
  std::erase_if(metrics, [](const net::Url& url) { return !url.is_secure(); });
  add_hosts(server, metrics, Loopback::include);
  add_hosts(peer, settings.urls("initial-advertise-peer-urls"), Loopback::include);
  add_hosts(peer, settings.urls("listen-peer-urls"), Loopback::skip);
  for (const auto& listed : flags::parse_peers(settings.get("initial-cluster"))) {
    if (listed.name == settings.get("name")) add_hosts(peer, listed.urls, Loopback::include);
  }
  // With SRV discovery etcd checks peers against the bare domain, unless it is 3.4 or later and has a peer CA.
  const auto domain = settings.get("discovery-srv");
  const bool checks_target = context.release && context.release->minor > 3 && settings.has("peer-trusted-ca-file");
  if (!domain.empty() && !checks_target) peer.push_back(as_san(domain));
  needs.server_sans = text::distinct(server);
  needs.peer_sans = text::distinct(peer);
  needs.peer_names = text::list_items(settings.get("peer-cert-allowed-cn"));
  check_allowed_names(needs, settings, context, diagnostics);
}

}  // namespace etcdboot::render
