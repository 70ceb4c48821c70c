// From the way into the cluster to this node's manifest and certificates. Nothing here writes.
#include "lib/config/read.hpp"
#include "lib/net/dns.hpp"
#include "lib/pki/store.hpp"
#include "lib/render/needs.hpp"
#include "phases/common/layer.hpp"
#include "phases/join/joining.hpp"

namespace etcdboot::phases {
namespace {

render::Inputs joiner_inputs(const Joining& joining) {
  render::Inputs inputs;
  inputs.clusters = shared_clusters(joining.state);
  joining.given.add_to(inputs);
  inputs.membership.stage = flags::Stage::join;
  inputs.allow_unknown_flags = joining.run.ignores("UnknownFlag");
  const auto& options = joining.run.options;
  inputs.may_be_elsewhere =
      options.dry_run || joining.run.files.is_rooted() || options.phase.starts_with("control-plane-prepare");
  return inputs;
}

std::string certificates_dir(const Joining& joining) {
  Diagnostics ignored;
  return render::read_needs(joiner_inputs(joining), ignored).directory;
}

// An invite holds all that a dry run needs, so that one goes on where only root can read the host's certificates.
pki::Bundle certificates_in(const Joining& joining, const std::string& directory) {
  const auto& run = joining.run;
  const bool can_do_without = run.options.dry_run && !joining.access.offered[pki::Role::ca].certificate.empty();
  return take_over(can_do_without ? pki::Bundle() : pki::load(run.files, directory), joining.access.offered, directory);
}

// Behind a load balancer the API server's host is no member, and the pods say where they are.
void find_etcd(Joining& joining, etcd::Client& client) {
  for (const Deadline deadline(joining.way.patience);; pause_for(250ms)) {
    try {
      client.last_known_members();
      return;
    } catch (const etcd::Failure& failure) {
      if (!joining.access.api) throw;
      auto endpoints = endpoints_from_pods(joining.run, joining.access, certificates_dir(joining));
      if (deadline.has_passed()) {
        throw failure.followed_by(
            "the etcd pods in the API show no member that answers either",
            "pass --certificate-key, which lets etcdboot list them, or name a member with --endpoints");
      }
      append(endpoints, client.endpoints());
      client.use(endpoints);
    }
  }
}

std::optional<net::Ip> source_towards_cluster(const cluster::Survey& survey) {
  for (const auto& url : survey.peer_urls()) {
    for (const auto& address : net::resolve(url.host).addresses) {
      if (const auto source = host::source_towards(address); source && source->is_routable()) return source;
    }
    if (!url.ip()) break;  // Preflight names what does not resolve, and should not wait twice for each.
  }
  return std::nullopt;
}

// Sorts the members into this node's own and the others, which it returns.
std::vector<flags::Peer> other_members(Joining& joining, const manifest::Manifest& draft) {
  joining.replaced = joining.waiting_learner = 0;
  std::vector<flags::Peer> peers;
  for (const auto& seat : joining.survey.seats) {
    const auto& member = seat.member;
    if (member.is_learner && !member.has_started() && net::same_urls(member.peer_urls, draft.peer_urls())) {
      joining.waiting_learner = member.id;
    } else if (joining.run.options.replace && joining.replaced == 0 &&
               (member.name == draft.name() || shares_peer_url(member, draft))) {
      joining.replaced = member.id;
    } else {
      peers.push_back({member.label(), member.peer_urls});
    }
  }
  return peers;
}

// etcd exits unless the records are exactly the members and the joiner.
bool srv_fits(Joining& joining, const render::Plan& draft, const std::vector<flags::Peer>& peers) {
  const auto records = srv_records(draft.settings);
  joining.srv_targets = own_targets(records, draft.manifest.peer_urls());
  auto members = draft.manifest.peer_urls();
  for (const auto& peer : peers) {
    if (peer.name != draft.manifest.name()) append(members, peer.urls);
  }
  return !records.empty() && net::same_peers(records, members);
}

}  // namespace

void add_invite_layer(Joining& joining) {
  if (!joining.way.invite) return;
  const auto& invite = *joining.way.invite;
  const Origin origin{joining.run.options.invite};
  config::Node node;
  node.kind = config::Node::Kind::join;
  node.name = {invite.name, origin};
  node.etcd.advertise_address = {invite.addresses.front(), origin};
  for (auto address = invite.addresses.begin() + 1; address != invite.addresses.end(); ++address)
    node.etcd.server_sans.push_back({*address, origin});
  node.etcd.peer_sans = node.etcd.server_sans;
  // Its name and address win over the files'; its overrides yield to them.
  auto& parts = joining.given.parts;
  parts.insert(parts.end() - 1, {"invite", {{}, {node}}});
  parts.insert(parts.begin(), {"invite's overrides", config::read_saved(invite.overrides, origin.source)});
  joining.state.kubeadm_config = invite.kubeadm_config;
}

etcd::Client& reach_cluster(Joining& joining) {
  if (joining.client) return *joining.client;
  auto& run = joining.run;
  joining.access = open_way(run, joining.way);
  joining.state.kubeadm_config = joining.access.kubeadm_config;
  const auto directory = certificates_dir(joining);
  const auto certificates = certificates_in(joining, directory);
  // With a clock that is behind, the first handshake would fail and not say why.
  Checks checks(run);
  check_clock(checks, certificates);
  checks.raise();
  const auto tls = client_tls(run, certificates, {});
  if (tls.authority.empty() || tls.certificate.empty()) {
    const auto ca = pki::certificate_path(directory, pki::Role::ca);
    throw Error(tls.authority.empty() ? "etcd's CA " + ca + " is not on this host"
                                      : "this host has " + ca + ", but neither its key nor a client certificate",
                joining.way.is_kubeadms() ? "pass --certificate-key, which `kubeadm init phase upload-certs "
                                            "--upload-certs` prints; or copy ca.crt and ca.key from a member"
                                          : "copy ca.crt and ca.key from a member, or join with --invite");
  }
  auto& client = joining.client.emplace(joining.access.endpoints, tls);
  find_etcd(joining, client);
  return client;
}

void plan_joiner(Joining& joining) {
  auto& run = joining.run;
  auto& client = reach_cluster(joining);
  const bool is_first = joining.survey.seats.empty();
  joining.survey = cluster::take_survey(client, std::min<Duration>(run.timeout, 3s));
  const auto& survey = joining.survey;
  cluster::require_quorum(survey);
  require_live_changes(survey.version());
  if (joining.way.invite && joining.way.invite->cluster_id != survey.cluster_id && is_first) {
    run.note("the cluster has been restored or founded anew since the invite was made");
  }
  joining.state.stored_config = read_stored_config(client);

  if (is_first && shared_clusters(joining.state).empty() && !joining.given.has_cluster_file()) {
    run.note("the cluster has no stored config, so this member gets the defaults; `etcdboot config upload` stores one");
  }

  auto inputs = joiner_inputs(joining);
  inputs.running_version = survey.version();
  if (!names_an_address(inputs)) inputs.likely_address = source_towards_cluster(survey);
  Diagnostics ignored;
  const auto draft = render::render(inputs, run.facts(), ignored);
  inputs.membership.peers = other_members(joining, draft.manifest);
  inputs.membership.is_live = true;
  inputs.membership.srv_fits = srv_fits(joining, draft, inputs.membership.peers);
  Diagnostics diagnostics = joining.given.diagnostics;
  joining.plan = render::render(inputs, run.facts(), diagnostics);
  if (!is_first) diagnostics.notices.clear();
  run.settle(diagnostics);
}

void plan_joiner_offline(Joining& joining) {
  auto inputs = joiner_inputs(joining);
  if (joining.way.invite) joining.access.offered = joining.way.invite->certificates;
  for (const auto& cluster : inputs.clusters) {
    for (const auto& arg : cluster.etcd.args) {
      if (arg.name == "initial-cluster") inputs.membership.peers = flags::parse_peers(arg.value);
    }
  }
  joining.plan = render_checked(joining.run, inputs, joining.given.diagnostics);
  if (!joining.plan.settings.has("initial-cluster") || !joining.run.options.dry_run) return;
  joining.run.note(
      "the cluster is not asked, so initial-cluster lists only the members that the files name; a real join lists them "
      "all");
}

const Certificates& joiner_certificates(Joining& joining) {
  if (joining.certificates) return *joining.certificates;
  auto needs = joining.plan.needs;
  const auto have = certificates_in(joining, needs.directory);
  // A joiner is added under the URL that it advertises, so it can do without its target's name.
  if (!have[pki::Role::ca].key.empty()) add_target_names(needs, joining.srv_targets);
  if (have[pki::Role::ca].certificate.empty()) {
    throw Error(Exit::preflight,
                "etcd's CA " + pki::certificate_path(needs.directory, pki::Role::ca) + " is not on this host",
                "copy ca.crt and ca.key there from a member, or join with --invite");
  }
  return joining.certificates.emplace(as_preflight([&] { return prepare_certificates(have, needs); }));
}

}  // namespace etcdboot::phases
