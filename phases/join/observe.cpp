#include "phases/join/observe.hpp"

#include "lib/certs/keys.hpp"
#include "lib/layers/node_layer.hpp"
#include "lib/pki/store.hpp"
#include "lib/render/needs.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/host.hpp"
#include "phases/checks/inventory.hpp"
#include "phases/checks/loopback.hpp"
#include "phases/checks/room.hpp"
#include "phases/checks/saved_inputs.hpp"
#include "phases/checks/trust_files.hpp"
#include "phases/trust/check_members.hpp"
#include "phases/views/invite.hpp"

namespace etcdboot::phases {
namespace {

constexpr const char* known_by_loopback =
    "the members are known by loopback addresses alone, which here mean this host";

}  // namespace

JoinObserver::JoinObserver(Checker& checker, const JoinRequest& request, UserConfig user, JoinMethod method)
    : checker_(checker), world_(checker.world), request_(request), user_(std::move(user)), method_(std::move(method)) {
  if (!method_.invite) return;
  add_invite_layer(user_, *method_.invite, request.cluster.invite);
  found_ = {{}, method_.invite->certificates, method_.invite->kubeadm_config};
}

render::Inputs JoinObserver::inputs(const node::State& state) const {
  auto result = joiner_inputs(state, user_);
  result.may_be_elsewhere = checker_.may_be_elsewhere() || request_.phases.only.starts_with("control-plane-prepare");
  return result;
}

std::string JoinObserver::certificates_dir() const {
  node::State state;
  state.kubeadm_config = found_.kubeadm_config;
  return render::read_needs(inputs(state)).directory;
}

// What the join method has brought is enough to ask the cluster with.
pki::Bundle JoinObserver::certificates_in(const std::string& directory) const {
  const auto load = [&] { return pki::load(world_.files, directory); };
  return certs::with_offered(has_offered_ca() ? checker_.if_readable(load) : load(), found_.offered, directory);
}

void JoinObserver::fetch_keys() {
  if (!method_.invite) return;
  // With a clock that is behind, the first handshake would fail and not say why.
  if (const auto& ticket = method_.invite->ticket) {
    pki::Bundle dated;
    dated[pki::Role::healthcheck_client] = ticket->client;
    checker_.require(check_clock(dated, world_.clock.now()));
  }
  try {
    open_invite(world_, *method_.invite, are_local(method_.members()) ? 0s : method_.patience, method_.members());
  } catch (const Error& error) {
    if (error.id() != ProblemId::etcd_unreachable || !are_local(method_.members())) throw;
    throw error.followed_by(known_by_loopback, advice_for_local_member());
  }
  found_.offered = method_.invite->certificates;
}

// Behind a load balancer the API server's host is no member, and the API says where the members are.
void JoinObserver::find_etcd(etcd::Client& client) {
  Waiting waiting(world_.clock, world_.events);
  for (const Deadline deadline(world_.clock, method_.patience);; world_.clock.pause(250ms)) {
    try {
      client.last_known_members();
      return;
    } catch (const etcd::Failure& failure) {
      auto endpoints = found_.api ? endpoints_from_api(world_, found_, certificates_dir()) : net::Urls();
      const bool gives_up = !found_.api || deadline.has_passed();
      if (gives_up && are_local(method_.invite ? client.endpoints() : endpoints)) {
        throw failure.followed_by(known_by_loopback, advice_for_local_member());
      }
      if (method_.invite) {
        throw failure.followed_by(
            "a member also turns an invite away that is revoked, or from before the CA's rotation",
            "if the members run, see `etcdboot certs list` on one");
      }
      if (!found_.api) throw;
      if (gives_up) {
        throw failure.followed_by(
            "the etcd pods in the API show no member that answers either",
            "pass --certificate-key, which lets etcdboot list them, or name a member with --endpoints");
      }
      waiting.remind("a member to answer", failure.what());
      append(endpoints, client.endpoints());
      client.use(endpoints);
    }
  }
}

// The records name peer ports, and those tell where the members serve clients.
net::Urls JoinObserver::endpoints_by_srv(const pki::Bundle& have) const {
  auto wanted = inputs({});
  auto draft = render::draft(wanted, world_.facts());
  const auto inventory = observe_inventory(world_, draft.settings);
  checker_.require(check_inventory(inventory));
  if (!names_an_address(wanted)) wanted.likely_address = inventory.address_on(world_.facts());
  if (wanted.likely_address) draft = render::draft(wanted, world_.facts());
  const auto certificates = certs::certificates_to_ask_with(have, draft.needs, world_.clock.now());
  const auto answers = etcd::ask_peers(world_.network(), inventory.other_urls(draft.member()),
                                       credentials_for(world_, certificates, draft.member()).peer);
  checker_.require(check_one_cluster(answers));
  auto endpoints = etcd::client_urls_in(answers);
  if (endpoints.empty()) checker_.require({no_member_answers(inventory, answers)});
  return endpoints;
}

ClusterAccess& JoinObserver::access() {
  if (is_connected_) return checker_.observer.cluster();
  fetch_keys();
  found_ = follow_join_method(world_, method_);
  const auto directory = certificates_dir();
  const auto have = certificates_in(directory);
  checker_.require(check_clock(have, world_.clock.now()));
  const auto credentials = credentials_for(world_, have, {});
  const auto& tls = credentials.client;
  if (tls.authority.empty() || tls.certificate.empty()) {
    const auto ca = pki::certificate_path(directory, pki::Role::ca);
    throw Error(tls.authority.empty() ? "etcd's CA " + ca + " is not on this host"
                                      : "this host has " + ca + ", but neither its key nor a client certificate",
                method_.is_kubeadms()
                    ? "pass --certificate-key, which `kubeadm init phase upload-certs --upload-certs` prints; or copy "
                      "ca.crt and ca.key from a member"
                    : "copy ca.crt and ca.key from a member, or join with --invite");
  }
  if (found_.endpoints.empty()) found_.endpoints = endpoints_by_srv(have);
  etcd::Client client(world_.network(), found_.endpoints, tls);
  find_etcd(client);
  cluster::Leads leads{credentials.peer.certificate.empty() ? tls : credentials.peer};
  if (request_.takeover) leads.vacated = request_.takeover->vacated;
  is_connected_ = true;
  return checker_.observer.use({std::move(client), std::move(leads)});
}

std::optional<net::Ip> JoinObserver::source_towards(const cluster::Survey& survey) const {
  const auto names = world_.resolver.resolve_hosts({survey.peer_urls()});
  for (const auto& url : survey.peer_urls()) {
    for (const auto& address : names[url.host].addresses) {
      if (const auto source = world_.system.source_towards(address); source && source->is_routable()) return source;
    }
  }
  return std::nullopt;
}

void JoinObserver::read_trust(JoinPlan& plan) {
  auto& client = access().client;
  const auto have = certificates_in(certificates_dir());
  const auto shared = etcd::retrying(client, checker_.timeout(),
                                     [&] { return observe_shared_trust(client, plan.survey.cluster_id, have); });
  plan.trust = shared.trust;
  plan.trust_findings = check_stored_trust(shared);
  for (auto& each : plan.trust_findings) {
    if (shared.trust_verdict != cluster::TrustVerdict::Kind::needs_pin) each.severity = Severity::warning;
  }
  append(plan.trust_findings, check_no_newer_trust(plan.survey, shared));
  for (auto& each : plan.trust_findings) each.fix = "join with a new invite, which carries a node's copy of the record";
}

node::State JoinObserver::starting_state(const cluster::Survey& survey, const cluster::Trust& trust) {
  auto& client = access().client;
  node::State state;
  state.joined_by = join_method_name(request_.cluster, user_);
  state.began_as_learner = true;
  state.kubeadm_config = found_.kubeadm_config;
  state.stored_config = etcd::retrying(client, checker_.timeout(), [&] { return read_upload(client, trust).yaml; });
  if (state.stored_config.empty()) state.stored_config = request_.stand_in_config;
  if (request_.replaces) {
    checker_.check([&] {
      const auto node = checker_.observer.node(OnDamage::pass_over);
      state.layer = inherited_layer(node, user_, survey.cluster_id);
      if (state.layer && state.kubeadm_config.empty()) state.kubeadm_config = node.state.kubeadm_config;
      return Findings();
    });
  }
  return state;
}

JoinPlan JoinObserver::plan() {
  const bool is_first = !std::exchange(has_planned_, true);
  access();
  JoinPlan plan;
  plan.survey =
      is_first && request_.takeover ? request_.takeover->survey : checker_.observer.survey(checker_.timeout());
  plan.has_offered_ca = has_offered_ca();
  const auto& survey = plan.survey;
  checker_.require(check_changeable(survey));
  plan.replaces = request_.replaces;
  plan.takeover = request_.takeover;
  read_trust(plan);
  plan.next = starting_state(survey, plan.trust);
  auto diagnostics = user_.diagnostics;
  if (method_.invite && method_.invite->cluster_id != survey.cluster_id)
    diagnostics.note({}, "the cluster has been restored or founded anew since the invite was made");
  layers::warn_of_unstored_backup(plan.next, user_, diagnostics);
  if (layers::shared_clusters(plan.next).empty() && !user_.has_cluster_file())
    diagnostics.note(
        {}, "the cluster has no stored config, so this member gets the defaults; `etcdboot config upload` stores one");

  const auto facts = world_.facts();
  auto wanted = inputs(plan.next);
  wanted.running_version = survey.version();
  wanted.revokes = !plan.trust.list.empty();
  if (!names_an_address(wanted)) wanted.likely_address = source_towards(survey);
  const auto draft = render::draft(wanted, facts);
  const auto records = look_up_srv(world_, draft.settings);
  if (!records.fault.empty())
    diagnostics.warn({}, "the look-up of the SRV records failed, so the member list is used: " + records.fault);
  const auto takeover = plan.takeover.value_or(SlotTakeover());
  plan.names =
      world_.resolver.resolve_hosts({survey.peer_urls(), draft.member().peer_urls(), records.targets, takeover.slot});
  plan.partition = sort_members(plan, draft.member());
  plan.own_targets =
      takeover.slot.empty() ? plan.names.matching_peers(records.targets, draft.member().peer_urls()) : takeover.slot;
  wanted.membership.peers = plan.partition.others;
  wanted.membership.is_live = true;
  wanted.membership.srv_fits = srv_fits(records, draft.member(), plan.partition, plan.names);
  plan.rendered = render::render(wanted, facts, diagnostics);
  if (!is_first) diagnostics.notices.clear();
  world_.events.report(diagnostics);
  layers::note_membership(plan.next, survey,
                          plan.partition.replaced != 0 ? plan.partition.replaced : plan.partition.waiting_learner);
  layers::remember(plan.next, user_);
  return plan;
}

JoinPlan JoinObserver::plan_offline() {
  JoinPlan plan{.has_offered_ca = has_offered_ca()};
  plan.next.kubeadm_config = found_.kubeadm_config;
  auto wanted = inputs(plan.next);
  for (const auto& cluster : wanted.clusters) {
    for (const auto& arg : cluster.etcd.args) {
      if (arg.name == "initial-cluster") wanted.membership.peers = flags::parse_peers(arg.value);
    }
  }
  auto diagnostics = user_.diagnostics;
  plan.rendered = render_after(wanted, world_.facts(), diagnostics);
  world_.events.report(diagnostics);
  return plan;
}

void JoinObserver::add_certificates(JoinPlan& plan) {
  fetch_keys();
  auto needs = plan.rendered.needs;
  const auto have = certificates_in(needs.directory);
  // Without the CA key the node may have to do without its target's name, and is then listed under the URL that it
  // advertises.
  if (!have[pki::Role::ca].key.empty()) certs::add_target_names(needs, plan.own_targets);
  if (have[pki::Role::ca].certificate.empty()) {
    throw Error(Exit::preflight,
                "etcd's CA " + pki::certificate_path(needs.directory, pki::Role::ca) + " is not on this host",
                "copy ca.crt and ca.key there from a member, or join with --invite");
  }
  plan.on_disk = checker_.if_readable([&] { return pki::load(world_.files, needs.directory); });
  plan.certificates = as_refusal(world_, [&] {
    return certs::try_certificates({have, needs, {}, plan.trust}, world_.clock.now());
  });
  if (is_connected_)
    access().leads.peer_tls = credentials_for(world_, plan.certificates.bundle, plan.rendered.member()).peer;
}

void JoinObserver::check_host(JoinPlan& plan) {
  if (!checker_.can_check_host(plan.rendered.machine)) return;
  const auto& member = plan.rendered.member();
  const auto peers = plan.partition.other_urls();
  HostView host;
  checker_.check([&] {
    host = observe_host(world_, member, world_.supervisor.installed_member(), peers, checker_.supervisor_patience());
    auto findings =
        phases::check_host(host, plan.rendered.member(), plan.rendered.machine, peers, database_to_copy(plan.survey));
    append(findings, check_joiner_address(member));
    return findings;
  });
  checker_.check([&] {
    add_certificates(plan);
    return check_certificates(host, member, plan.certificates.bundle, world_.clock.now());
  });
}

JoinPlan JoinObserver::checked(JoinPlan plan) {
  auto& leftovers = plan.leftovers;
  std::vector<PeerView> peers;
  checker_.check([&] {
    if (!checker_.can_check_host(plan.rendered.machine)) return Findings();
    if (const auto installed = world_.supervisor.installed_member())
      leftovers.installed = observe_data(world_, *installed);
    leftovers.file = world_.supervisor.file();
    leftovers.in_the_way = observe_data(world_, plan.rendered.member());
    add_certificates(plan);
    plan.peer_urls = peer_urls_to_list(plan, plan.certificates.bundle);
    peers = observe_peers(world_, voters_to_reach(plan), access().leads.peer_tls);
    return Findings();
  });
  plan.survey = access().with_versions(std::move(plan.survey));
  plan.findings = check_join(plan);
  append(plan.findings, plan.trust_findings);
  append(plan.findings, check_still_accepted(plan.certificates.bundle, plan.trust));
  append(plan.findings, check_peers(peers, plan.rendered.member()));
  return plan;
}

}  // namespace etcdboot::phases
