#include "phases/env/env.hpp"

#include <fmt/core.h>

#include "lib/render/image.hpp"
#include "lib/text/path.hpp"
#include "phases/status/status.hpp"
#include "phases/views/observer.hpp"

namespace etcdboot::phases {
namespace {

bool has_secure(const net::Urls& urls) { return std::ranges::any_of(urls, &net::Url::is_secure); }

NodeView observe_client_host(const World& world, const ClusterTarget& target) {
  auto node = Observer(world, target).node(OnDamage::pass_over);
  if (!target.cert_dir.empty() && path::clean(target.cert_dir) != path::clean(node.certificates_dir)) {
    world.events.warn("--cert-dir counts only on a host without a member; this one's certificates are in " +
                      node.certificates_dir);
  }
  return node;
}

ClientFiles given_files(const ClusterTarget& target) {
  const auto whole = [](const std::string& path) { return path.empty() ? "" : host::absolute(path); };
  return {whole(target.paths.authority), whole(target.paths.certificate), whole(target.paths.key), true};
}

ClientFiles files_for(const World& world, const NodeView& node, ClientKind kind) {
  auto files = find_client_files(world, node, kind);
  if (files.is_accepted) return files;
  world.events.warn(
      files.certificate.empty()
          ? fmt::format("{} has no client certificate with its key, so none is named", node.certificates_dir)
          : fmt::format(
                "etcd is likely to turn {} away: it has expired, does not match its key, or has an issuer or a name "
                "that etcd does not allow; see `etcdboot certs check-expiration`",
                files.certificate));
  return files;
}

// `etcdctl snapshot save` takes only one endpoint. One that the server's certificate covers is preferred.
net::Url own_endpoint(const World& world, const member::Spec& member) {
  auto urls = member.local_endpoints();
  append(urls, member.client_urls());
  if (urls.empty()) {
    throw Error(Exit::preflight, ProblemId::no_client_url, "this node's member has no client URL",
                "name a member with --endpoints");
  }
  const auto server = pki::Certificate::parse(read_server_certificate(world, member));
  const auto* verified =
      first_where(urls, [&](const net::Url& url) { return !url.is_secure() || !server || server->covers(url.host); });
  if (verified != nullptr) return *verified;
  world.events.warn("the member's certificate is for none of its client URLs, so etcdctl will not trust it");
  return urls.front();
}

net::Urls etcdctl_endpoints(const World& world, const NodeView& node, const ClusterTarget& target) {
  if (!target.endpoints.empty()) return target.endpoints;
  if (!node.member && !node.state.endpoints.empty()) return node.state.endpoints;
  const auto own = own_endpoint(world, node.require_member());
  if (node.data.is_open.is_no())
    world.events.warn("this node's etcd is not running; to reach another member, name it with --endpoints");
  return {own};
}

// Without an etcdctl on PATH, the one that comes with the member is the likeliest.
bool etcdctl_takes_api(const World& world, const NodeView& node) {
  const auto told = world.system.run_program({"etcdctl", "version"}, {"ETCDCTL_API=3"});
  auto version = told ? flags::Version::parse(text::trim(text::cut(told->output, "version:").after)) : std::nullopt;
  if (!version && node.member) version = render::release_of(node.member->image());
  return version && version->minor < 6;
}

bool serves_other_hosts(const net::Url& url) { return !url.is_loopback() && !url.is_wildcard() && !url.is_unix(); }

// The URL that answered comes first: under kubeadm a member may advertise loopback, or the first node's URL.
net::Urls urls_for_other_hosts(const cluster::MemberHealth& health) {
  auto urls = health.member.client_urls;
  if (health.status) urls.insert(urls.begin(), health.endpoint);
  std::erase_if(urls, [](const net::Url& url) { return !serves_other_hosts(url); });
  return urls;
}

std::string why_left_out(const cluster::MemberHealth& health) {
  const auto& member = health.member;
  if (!member.has_started()) return member.label() + " has never started";
  return member.label() + " advertises only " + text::join(net::to_strings(member.client_urls), ", ");
}

// Why an API server may get no answer from this voter, or "".
std::string why_unreachable(const cluster::MemberHealth& health) {
  if (!health.status) return health.fault;
  const bool is_advertised = contains(health.member.client_urls, health.endpoint);
  return is_advertised || serves_other_hosts(health.endpoint) ? "" : "it answers only at " + health.endpoint.str();
}

net::Urls external_endpoints(const World& world, const cluster::Survey& survey) {
  auto voters = survey.members;
  std::erase_if(voters, [](const cluster::MemberHealth& health) { return !health.is_voter(); });
  // Beside certificate files, kubeadm takes no http URL.
  const bool uses_tls = std::ranges::any_of(
      voters, [](const cluster::MemberHealth& health) { return has_secure(urls_for_other_hosts(health)); });
  net::Urls endpoints;
  Strings left_out;
  for (const auto& health : voters) {
    const auto urls = urls_for_other_hosts(health);
    const auto* url = first_where(urls, [&](const net::Url& each) { return each.is_secure() == uses_tls; });
    if (url == nullptr) {
      left_out.push_back(why_left_out(health));
      continue;
    }
    add_once(endpoints, *url);
    if (const auto doubt = why_unreachable(health); !doubt.empty())
      world.events.warn(
          fmt::format("{} is listed, but does not answer at {}: {}", health.member.label(), url->str(), doubt));
  }
  if (endpoints.empty()) {
    throw Error(Exit::preflight, ProblemId::no_client_url,
                "no voter has a client URL that another host could reach: " + text::join(left_out, "; "),
                "put each node's address into listen-client-urls and advertise-client-urls, with `etcdboot apply`");
  }
  for (const auto& reason : left_out) world.events.warn("a voter is left out: " + reason);
  return endpoints;
}

}  // namespace

ClientSettings etcdctl_settings(const World& world, const ClusterTarget& target) {
  const auto node = observe_client_host(world, target);
  ClientSettings settings{etcdctl_endpoints(world, node, target), ClientFiles{}, etcdctl_takes_api(world, node)};
  // `etcdctl --cluster` goes on to the advertised URLs.
  const bool advertises_tls = target.endpoints.empty() && node.member && has_secure(node.member->client_urls());
  if (!has_secure(settings.endpoints) && !advertises_tls) return settings;
  if (target.tls) return {settings.endpoints, given_files(target), settings.names_api};
  auto& files = settings.files = files_for(world, node, ClientKind::local_tool);
  for (auto* file : {&files.authority, &files.certificate, &files.key}) {
    if (!file->empty()) *file = world.files.real(*file);
  }
  return settings;
}

ExternalReport external_settings(const World& world, const ClusterTarget& target, Duration timeout) {
  const auto node = observe_client_host(world, target);
  const auto survey = survey_members(world, node, target, timeout);
  ClientSettings settings{external_endpoints(world, survey), {}};
  if (has_secure(settings.endpoints))
    settings.files = target.tls ? given_files(target) : files_for(world, node, ClientKind::api_server);
  return {std::move(settings), survey.is_confirmed()};
}

}  // namespace etcdboot::phases
