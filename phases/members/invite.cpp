#include "lib/config/write.hpp"
#include "lib/flags/flatten.hpp"
#include "lib/host/atomic_file.hpp"
#include "lib/net/dns.hpp"
#include "lib/pki/store.hpp"
#include "lib/render/needs.hpp"
#include "phases/commands.hpp"
#include "phases/common/certificates.hpp"
#include "phases/common/layer.hpp"
#include "phases/common/recall.hpp"

namespace etcdboot::phases {
namespace {

// The first must be an address, so a name in that place is looked up.
Strings invited_addresses(const Strings& typed) {
  Strings addresses;
  for (const auto& word : typed) {
    const auto ip = net::Ip::parse(word);
    if (ip ? ip->is_wildcard() : !net::is_host_name(word)) {
      throw Error(Exit::invalid, text::quote(word) + " is neither a node's IP address nor a DNS name",
                  "write the address alone, with no brackets, port or prefix");
    }
    add_once(addresses, render::as_san(word));
  }
  if (net::Ip::parse(addresses.front())) return addresses;
  const auto resolved = net::resolve(addresses.front());
  if (resolved.addresses.empty())
    throw Error(Exit::preflight, "this host cannot resolve " + addresses.front() + ": " + resolved.fault,
                "give the node's IP address first");
  addresses.insert(addresses.begin(), resolved.addresses.front().str());
  return text::distinct(addresses);
}

// An invite also renews certificates that have expired, when the cluster cannot be asked.
cluster::Survey survey_if_possible(Run& run, Local& local, const Given& given) {
  auto client = client_for(run, local);
  cluster::Survey survey;
  try {
    survey = survey_from(run, local, client);
  } catch (const etcd::Failure& failure) {
    if (!local.manifest && !given.has_cluster_file()) throw;
    run.detail(failure.what());
  }
  if (!survey.has_quorum) run.warn("the cluster does not answer, so the invite rests on the config that this host has");
  refresh_shared_config(run, local, survey.has_quorum ? &client : nullptr);
  return survey;
}

render::Plan plan_invitee(Run& run, const Local& local, const Given& given, const cluster::Invite& invite,
                          const cluster::Survey& survey) {
  render::Inputs inputs;
  inputs.clusters = shared_clusters(local.state);
  given.add_to(inputs);
  host::Facts facts{invite.name};
  auto& node = inputs.nodes.emplace_back();
  node.name = {invite.name, {"NAME"}};
  node.etcd.advertise_address = {invite.addresses.front(), {"ADDRESS"}};
  auto hosts = invite.addresses;
  for (const auto& seat : survey.seats) {
    if (seat.member.name != invite.name) continue;
    for (const auto& url : seat.member.peer_urls) hosts.push_back(url.host);
    for (const auto& url : seat.member.client_urls) hosts.push_back(url.host);
  }
  for (const auto& host : hosts) node.etcd.server_sans.push_back({host, {"ADDRESS"}});
  node.etcd.peer_sans = node.etcd.server_sans;
  for (const auto& address : invite.addresses) {
    if (const auto ip = net::Ip::parse(address)) facts.subnets.push_back(net::Subnet::only(*ip));
  }
  inputs.membership.stage = flags::Stage::join;
  inputs.running_version = survey.version();
  if (!inputs.running_version && local.manifest) inputs.running_image = local.manifest->image();
  inputs.allow_unknown_flags = run.ignores("UnknownFlag");
  auto diagnostics = given.diagnostics;
  auto plan = render::render(inputs, facts, diagnostics);
  run.settle(diagnostics);
  add_target_names(plan.needs, own_targets(srv_records(plan.settings), plan.manifest.peer_urls()));
  return plan;
}

net::Urls endpoints_for_invite(const Run& run, const Local& local, const cluster::Survey& survey) {
  net::Urls endpoints;
  for (const auto& seat : survey.seats) {
    if (seat.is_voter()) append(endpoints, seat.member.client_urls);
  }
  append(endpoints, survey.endpoints());
  append(endpoints, typed_endpoints(run));
  if (endpoints.empty()) endpoints = local.require_manifest().client_urls();
  net::Urls reachable;
  for (const auto& url : endpoints) {
    if (!url.is_loopback() && !url.is_unix()) add_once(reachable, url);
  }
  return reachable.empty() ? endpoints : reachable;
}

std::string overrides_in(const Given& given, const Local& local) {
  const auto inputs = given.inputs();
  config::Documents documents{{}, inputs.nodes};
  const auto own = flags::subtract(flags::without_founding_flags(flags::flatten(inputs.clusters)),
                                   flags::flatten(shared_clusters(local.state)));
  if (!config::is_blank(own)) documents.clusters.push_back(own);
  return config::to_yaml(documents);
}

}  // namespace

Report invite(Run& run) {
  const auto& words = run.options.words;
  cluster::Invite invite;
  invite.name = text::lower(words.at(0));
  if (!net::is_host_name(invite.name))
    throw Error(Exit::invalid, "the node name " + text::quote(words[0]) + " is not a host name",
                "use letters, digits, dashes and dots");
  if (run.options.file.empty())
    throw Error(Exit::invalid, "an invite needs --file", "name the file to write, such as " + invite.name + ".invite");
  const auto path = run.output_path(run.options.file);
  invite.addresses = invited_addresses({words.begin() + 1, words.end()});
  auto given = read_documents(run);
  given.keep_nodes([&](const config::Node& node) {
    const bool is_its = node.kind == config::Node::Kind::join || text::lower(node.name.value) == invite.name;
    if (is_its && node.patches_dir)
      given.diagnostics.warn(node.patches_dir.origin, "an invite carries no patches; pass --patches to join");
    return is_its;
  });
  raise_file_problems(run, given);

  auto local = inspect_node(run);
  pki::Bundle authority;
  authority[pki::Role::ca] = local.certificates[pki::Role::ca];
  if (authority[pki::Role::ca].key.empty() || authority[pki::Role::ca].certificate.empty()) {
    throw Error(Exit::preflight,
                "an invite is signed with the CA key, and " + pki::key_path(local.certificates_dir, pki::Role::ca) +
                    " is not here",
                "run it on a node that has the key, such as the first");
  }
  const auto survey = survey_if_possible(run, local, given);
  auto needs = plan_invitee(run, local, given, invite, survey).needs;
  needs.directory = local.certificates_dir;
  invite.cluster_id = survey.cluster_id != 0 ? survey.cluster_id : local.identity.cluster_id;
  invite.endpoints = endpoints_for_invite(run, local, survey);
  invite.certificates = prepare_certificates(authority, needs).bundle;
  invite.kubeadm_config = local.state.kubeadm_config;
  invite.overrides = overrides_in(given, local);
  if (!run.options.dry_run) {
    host::AtomicFile file(path, 0600);
    file.append(invite.serialize());
    file.commit();
  }
  const auto ends = text::format_time(
      pki::Certificate::parse(invite.certificates[pki::Role::peer].certificate).value_or(pki::Certificate()).not_after);
  run.note("an invite is an administrator's credential: its certificates read and write all of etcd until " + ends +
           ", and `member remove` revokes nothing");
  return {doc::Value::map({{"file", run.options.file},
                           {"name", invite.name},
                           {"addresses", invite.addresses},
                           {"endpoints", net::to_strings(invite.endpoints)},
                           {"expires", ends},
                           {"written", !run.options.dry_run}})};
}

}  // namespace etcdboot::phases
