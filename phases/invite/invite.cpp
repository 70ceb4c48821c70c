#include "phases/invite/invite.hpp"

#include "lib/certs/keys.hpp"
#include "lib/config/write.hpp"
#include "lib/flags/flatten.hpp"
#include "lib/layers/node_layer.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/pki/issue.hpp"
#include "lib/pki/validity.hpp"
#include "lib/render/needs.hpp"
#include "lib/text/encoding.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/loopback.hpp"
#include "phases/checks/saved_inputs.hpp"
#include "phases/engine/executor.hpp"
#include "phases/steps/issuer.hpp"
#include "phases/trust/record.hpp"
#include "phases/views/kubeadm_config.hpp"
#include "phases/views/shared.hpp"

namespace etcdboot::phases {
namespace {

// The first entry must be an IP address, so a host name in that place is looked up.
Strings invited_addresses(const World& world, const Strings& typed) {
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
  const auto resolved = world.resolver.resolve({addresses.front()})[addresses.front()];
  if (resolved.addresses.empty())
    throw Error(Exit::preflight, "this host cannot resolve " + addresses.front() + ": " + resolved.fault,
                "give the node's IP address first");
  addresses.insert(addresses.begin(), resolved.addresses.front().str());
  return text::distinct(addresses);
}

Findings check_takes_keys(const cluster::Survey& survey) {
  auto findings = check_quorum(survey);
  if (findings.empty() && !survey.alarms.empty()) {
    const auto name = survey.alarms.front().name();
    findings.push_back({ProblemId::alarm, name, "under the " + name + " alarm etcd takes no write"});
  }
  for (auto& each : findings) {
    each.message += ", and an invite leaves the node's keys in etcd";
    each.fix = "for a repair, pass --offline; that invite holds the keys itself, so delete it once it is used";
  }
  return findings;
}

// etcd lets it in wherever it lets the node in, but no node takes it for a member's.
cluster::Ticket make_ticket(const World& world, const NodeView& node, const pki::Bundle& certificates, Duration life) {
  auto without_ca_key = certificates;
  without_ca_key[pki::Role::ca].key.clear();
  const auto usual = pki::Certificate::first_in(credentials_for(world, without_ca_key, node.member).client.certificate);
  cluster::Ticket ticket{
      pki::Pair{"", pki::make_key(pki::quickest_algorithm)}, text::from_hex(pki::random_hex(32)).value_or(""), {}};
  ticket.client.certificate = pki::issue({usual.common_name, "", usual.sans}, ticket.client.key,
                                         pki::Signer::of(certificates[pki::Role::ca]), world.clock.now(), life);
  for (const auto role : pki::leaf_roles)
    ticket.serials.push_back(pki::Certificate::first_in(certificates[role].certificate).serial);
  return ticket;
}

// An offline invite also renews certificates that have expired, when the cluster cannot be asked.
cluster::Survey survey_if_possible(Checker& checker, NodeView& node, const UserConfig& user,
                                   const InviteRequest& request) {
  const auto& world = checker.world;
  auto& access = checker.observer.connect(node);
  auto survey = access.survey_briefly(checker.timeout());
  if (survey.members.empty() && survey.failure && !node.member && !user.has_cluster_file())
    throw etcd::Failure(*survey.failure);
  if (request.life) checker.require(check_takes_keys(survey));
  if (survey.is_confirmed()) {
    node.state.stored_config = etcd::retrying(access.client, 3s, [&] { return read_stored_config(access.client); });
  } else {
    world.events.warn("the cluster does not answer, so the invite rests on the config that this host has");
  }
  read_kubeadm_config(world, node.state);
  return survey;
}

render::Plan plan_invitee(const World& world, const NodeView& node, const UserConfig& user,
                          const cluster::Invite& invite, const cluster::Survey& survey) {
  render::Inputs inputs;
  inputs.clusters = layers::shared_clusters(node.state);
  user.add_to(inputs);
  host::Facts facts{invite.name};
  auto& invitee = inputs.nodes.emplace_back();
  invitee.name = {invite.name, {"NAME"}};
  invitee.etcd.advertise_address = {invite.addresses.front(), {"ADDRESS"}};
  auto hosts = invite.addresses;
  for (const auto& health : survey.members) {
    if (health.member.name != invite.name) continue;
    for (const auto& url : health.member.peer_urls) hosts.push_back(url.host);
    for (const auto& url : health.member.client_urls) hosts.push_back(url.host);
  }
  for (const auto& host : hosts) invitee.etcd.server_sans.push_back({host, {"ADDRESS"}});
  invitee.etcd.peer_sans = invitee.etcd.server_sans;
  for (const auto& address : invite.addresses) {
    if (const auto ip = net::Ip::parse(address)) facts.subnets.push_back(net::Subnet::only(*ip));
  }
  inputs.membership.stage = flags::Stage::join;
  inputs.running_version = survey.version();
  if (!inputs.running_version && node.member) inputs.running_image = node.member->image();

  auto diagnostics = user.diagnostics;
  auto plan = render::render(inputs, facts, diagnostics);
  world.events.report(diagnostics);
  const auto records = look_up_srv(world, plan.settings);
  if (!records.fault.empty())
    world.events.warn("the look-up of the SRV records failed, so the certificates get no target name: " +
                      records.fault);
  const auto urls = records.targets.empty() ? net::Urls() : plan.member().peer_urls();
  certs::add_target_names(plan.needs,
                          world.resolver.resolve_hosts({records.targets, urls}).matching_peers(records.targets, urls));
  return plan;
}

net::Urls endpoints_for_invite(const ClusterTarget& target, const NodeView& node, const cluster::Survey& survey) {
  net::Urls endpoints;
  for (const auto& health : survey.members) {
    if (health.is_voter()) append(endpoints, health.member.client_urls);
  }
  append(endpoints, survey.endpoints());
  append(endpoints, target.endpoints);
  if (endpoints.empty()) endpoints = node.require_member().client_urls();
  // A member may advertise loopback, and listen on its address all the same.
  if (are_local(endpoints) && node.member && !node.member->peer_urls().empty()) {
    for (auto url : node.member->settings().urls("listen-client-urls")) {
      if (url.is_wildcard()) url.host = node.member->peer_urls().front().host;
      endpoints.push_back(url);
    }
  }
  net::Urls reachable;
  for (const auto& url : endpoints) {
    if (!url.is_loopback() && !url.is_unix()) add_once(reachable, url);
  }
  return reachable.empty() ? endpoints : reachable;
}

// An invite for a member renews its certificates, and one for a loopback address is used on this host. Any other that
// names no endpoint beyond loopback would be of no use, even after the member has moved.
void check_reach(Checker& checker, const NodeView& node, const cluster::Survey& survey, const cluster::Invite& invite) {
  const auto is_invited = [&](const cluster::MemberHealth& health) { return health.member.name == invite.name; };
  const bool is_member = first_where(survey.members, is_invited) != nullptr || is_own_name(node, invite.name);
  if (is_member || net::Ip::parse(invite.addresses.front()).value_or(net::Ip()).is_loopback()) return;
  for (auto finding : check_invited_cluster(survey, node.member, invite.endpoints)) {
    const bool refuses = are_local(invite.endpoints) && !checker.ignores(finding.id);
    if (!refuses) finding.message += "; before the join, " + finding.fix;
    finding.fix += "; then invite again";
    refuses ? checker.require({finding}) : checker.world.events.warn("[" + finding.id_name() + "] " + finding.message);
  }
}

std::string overrides_in(const UserConfig& user, const NodeView& node) {
  const auto inputs = user.inputs();
  config::Documents documents{{}, inputs.nodes};
  const auto own = flags::subtract(flags::without_founding_flags(flags::flatten(inputs.clusters)),
                                   flags::flatten(layers::shared_clusters(node.state)));
  if (!config::is_blank(own)) documents.clusters.push_back(own);
  return config::to_yaml(documents);
}

}  // namespace

InviteReport invite(const World& world, const InviteRequest& request) {
  cluster::Invite invite;
  invite.name = text::lower(request.name);
  if (!net::is_node_name(invite.name))
    throw Error(Exit::invalid, "the node name " + text::quote(request.name) + " is not a host name",
                "use letters, digits, dashes and dots");
  if (request.file.empty())
    throw Error(Exit::invalid, "an invite needs --file", "name the file to write, such as " + invite.name + ".invite");
  const auto path = request.stream ? "" : world.files.output_path(request.file);
  invite.addresses = invited_addresses(world, request.addresses);
  auto user = layers::read_user_config(world.files, request.config);
  user.keep_nodes([&](const config::Node& each) {
    const bool is_for_invitee = each.kind == config::Node::Kind::join || text::lower(each.name.value) == invite.name;
    if (is_for_invitee && each.patches_dir)
      user.diagnostics.warn(each.patches_dir.origin, "an invite carries no patches; pass --patches to join");
    return is_for_invitee;
  });
  raise_file_problems(user, world.facts());

  Executor executor(world, request.controls.with(user), {"invite", Intent::Reach::cluster, OnUnfinished::leave},
                    request.target);
  auto node = executor.observer.node();
  pki::Bundle authority;
  authority[pki::Role::ca] = node.certificates[pki::Role::ca];
  authority.trust = cluster::own_trust(node.certificates).text;
  require_ca_key(node, "an invite");
  const auto survey = survey_if_possible(executor, node, user, request);
  if (request.life) executor.require_live();
  auto needs = plan_invitee(world, node, user, invite, survey).needs;
  needs.directory = node.certificates_dir;
  invite.cluster_id = survey.cluster_id != 0 ? survey.cluster_id : node.identity.cluster_id;
  invite.endpoints = endpoints_for_invite(request.target, node, survey);
  check_reach(executor, node, survey, invite);
  const auto trial = certs::try_certificates({authority, needs}, world.clock.now());
  invite.certificates = trial.bundle;
  require_trusted_invite(executor, node, survey, invite.certificates);
  invite.kubeadm_config = node.state.kubeadm_config;
  invite.overrides = overrides_in(user, node);

  const auto deliver = [&](const std::function<void(std::string_view)>& write) {
    auto issued = cluster::Issued::all_of(invite.name, "invite", invite.certificates);
    auto* client = survey.is_confirmed() ? &executor.observer.client() : nullptr;
    if (request.life) {
      invite.ticket = make_ticket(world, node, invite.certificates, *request.life);
      issued.push_back(cluster::Issued::of(invite.name, "invite", "ticket", invite.ticket->client.certificate));
      etcd::retrying(*client, 3s, [&] { invite.deposit_keys(*client, *request.life); });
    }
    keep_on_record(executor, node, client, issued);
    write(invite.serialize());
  };
  executor.run(
      "write an invite for " + invite.name + " to " + (request.stream ? "standard output" : request.file), [&] {
        invite.certificates = certs::make_certificates(trial, world.clock.now()).bundle;
        if (request.stream) return deliver(request.stream);
        // An invite file appears only once it is on record, and is recorded only once its file could be made.
        world.files.unrooted().write_with(
            path, 0600, [&](host::Writer& file) { deliver([&](std::string_view bytes) { file.append(bytes); }); });
      });

  const auto ends = invite.ticket ? invite.ticket->ends()
                    : request.life
                        ? world.clock.now() + *request.life / 1s
                        : pki::validity_of(invite.certificates, pki::Role::peer).value_or(pki::Validity()).expires;
  world.events.note("an invite is an administrator's credential: it reads and writes all of etcd until " +
                    text::format_time(ends) + ", or until `etcdboot certs revoke` has revoked it");
  return {invite.name, invite.addresses, invite.endpoints, ends};
}

}  // namespace etcdboot::phases
