#include "phases/views/target.hpp"

#include "lib/member/secrets.hpp"
#include "lib/pki/store.hpp"
#include "lib/supervisor/timer.hpp"
#include "lib/text/path.hpp"
#include "phases/views/credentials.hpp"
#include "phases/views/other_etcd.hpp"

namespace etcdboot::phases {
namespace {

net::Tls read_client_files(const World& world, const ClientPaths& paths) {
  const auto refusal = [](const std::string& file, const std::string& what, const char* fix) {
    return Error(Exit::invalid, {{Origin{file}, what, fix}});
  };
  if (paths.certificate.empty() != paths.key.empty()) {
    throw Error(Exit::invalid, ProblemId::usage, "a client certificate and its key need each other",
                "pass both --cert and --key, or set both ETCDCTL_CERT and ETCDCTL_KEY");
  }
  const auto certificates_in = [&](const std::string& file) {
    auto pem = file.empty() ? "" : pki::certificates_only(read_pem(world, file));
    if (pem.empty() && !file.empty())
      throw refusal(file, "this holds no certificate in PEM format", "check which file goes with which flag");
    return pem;
  };
  net::Tls tls{certificates_in(paths.authority), certificates_in(paths.certificate)};
  if (paths.key.empty()) return tls;
  const auto key = read_pem(world, paths.key);
  if (!pki::is_key(key))
    throw refusal(paths.key, "this holds no key in PEM format, or an encrypted one", "name the client's plain key");
  tls.key = pki::key_only(key);
  if (!pki::key_matches({tls.certificate, tls.key}))
    throw refusal(paths.key, "this is not the key of " + paths.certificate, "name both files of one pair");
  return tls;
}

// A folder from `certs issue` stands for its three files.
void open_client_folder(const World& world, ClusterTarget& target) {
  using pki::ClientFolder;
  const auto in_folder = [&](const char* name) { return path::join(target.cert_dir, name); };
  if (target.cert_dir.empty() || !world.files.exists(in_folder(ClientFolder::certificate_file))) return;
  auto& paths = target.paths;
  if (paths.authority.empty()) paths.authority = in_folder(ClientFolder::authority_file);
  if (paths.certificate.empty()) paths.certificate = in_folder(ClientFolder::certificate_file);
  if (paths.key.empty()) paths.key = in_folder(ClientFolder::key_file);
  target.cert_dir.clear();
}

// `etcdboot env` sets the variables for this node's own member, and the node knows more of that than they say.
bool leads_to_own_member(const World& world, const net::Urls& endpoints) {
  bool is_own = false;
  world.if_possible("", [&] {
    const auto state = node::load_state(world.files);
    auto member = world.supervisor.installed_member();
    if (!member && state.member.empty()) return;
    if (!member) member = world.saved_member(state.member);
    auto own = member->local_endpoints();
    append(own, member->client_urls());
    is_own = endpoints.empty() || std::ranges::find_first_of(endpoints, own) != endpoints.end();
  });
  return is_own;
}

void take_etcdctls_variables(const World& world, ClusterTarget& target) {
  auto& system = world.system;
  const ClientPaths named{system.variable("ETCDCTL_CACERT"), system.variable("ETCDCTL_CERT"),
                          system.variable("ETCDCTL_KEY")};
  auto listed = target.endpoints.empty() ? text::list_items(system.variable("ETCDCTL_ENDPOINTS")) : Strings();
  if (listed.empty() && named == ClientPaths()) return;
  const bool has_files = named != ClientPaths() || target.paths != ClientPaths() || !target.cert_dir.empty();
  for (auto& each : listed) {
    if (!has_files && !text::has(each, "://")) each.insert(0, "http://");
  }
  const auto endpoints = parse_endpoints(listed, "ETCDCTL_ENDPOINTS");
  if (target.endpoints.empty() && leads_to_own_member(world, endpoints)) return;
  if (!endpoints.empty()) {
    target.endpoints = endpoints;
    if (has_own_member(world))
      world.events.note("asking " + net::comma_list(endpoints) + ", as ETCDCTL_ENDPOINTS says");
  }
  auto& paths = target.paths;
  if (!target.cert_dir.empty()) return;
  if (paths.authority.empty()) paths.authority = named.authority;
  if (paths.certificate.empty()) paths.certificate = named.certificate;
  if (paths.key.empty()) paths.key = named.key;
}

void aim_at_other_etcd(const World& world, ClusterTarget& target) {
  const auto others = observe_other_etcds(world);
  if (others.size() != 1 || !others.front().runs() || !others.front().config_fault.empty()) return;
  const auto member = others.front().as_member();
  target.endpoints = member.local_endpoints();
  target.tls = client_for(observe_other_files(world, others.front(), member), target.tls, world.clock.now());
  target.is_other_tools = true;
  world.events.note("asking " + others.front().label() + ", which etcdboot does not run");
}

}  // namespace

net::Urls parse_endpoints(const Strings& typed, const std::string& origin) {
  net::Urls endpoints;
  for (const auto& each : typed) {
    const auto url = net::parse_endpoint(each, 2379);
    if (!url)
      throw Error(Exit::invalid, origin + ": " + text::quote(member::shown_word(each)) + " is not an endpoint",
                  "write HOST, HOST:PORT or a URL");
    endpoints.push_back(*url);
  }
  return endpoints;
}

ClusterTarget find_target(const World& world, ClusterTarget typed, Fallback fallback) {
  open_client_folder(world, typed);
  if (fallback != Fallback::none) take_etcdctls_variables(world, typed);
  if (typed.paths != ClientPaths()) typed.tls = read_client_files(world, typed.paths);
  if (fallback == Fallback::variables_and_other_etcd && typed.endpoints.empty()) aim_at_other_etcd(world, typed);
  return typed;
}

net::Login node_login(const World& world) {
  std::map<std::string, std::string> variables;
  world.if_possible("", [&] {
    variables = supervisor::Timer(world.files, world.system, world.clock, world.events).environment().variables;
  });
  const auto& password = variables["ETCDCTL_PASSWORD"];
  const auto both = text::cut(variables["ETCDCTL_USER"], ":");
  if (password.empty()) return {both.before, both.after, net::Login::Owner::node};
  return {variables["ETCDCTL_USER"], password, net::Login::Owner::node};
}

}  // namespace etcdboot::phases
