#include "phases/join/observe.hpp"

#include "lib/pki/store.hpp"
#include "lib/render/needs.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/host.hpp"
#include "phases/checks/inventory.hpp"
#include "phases/checks/layer.hpp"
#include "phases/checks/loopback.hpp"
#include "phases/checks/room.hpp"
#include "phases/checks/saved_inputs.hpp"
#include "phases/checks/trust_files.hpp"
#include "phases/steps/member_config.hpp"
#include "phases/trust/check_members.hpp"

namespace etcdboot::phases {

JoinPlanner::JoinPlanner(Executor& executor, const JoinRequest& request, UserConfig user, JoinMethod method)
    : executor_(executor),
      world_(executor.world),
      request_(request),
      user_(std::move(user)),
      method_(std::move(method)) {
  if (!method_.invite) return;
  add_invite_layer(user_, *method_.invite, request.cluster.invite);
  found_ = {{}, method_.invite->certificates, method_.invite->kubeadm_config};
}

render::Inputs JoinPlanner::inputs(const node::State& state) const {
  auto result = joiner_inputs(state, user_);
  result.may_be_elsewhere =
      executor_.is_dry_run() || world_.files.is_rooted() || request_.phases.only.starts_with("control-plane-prepare");
  return result;
}

std::string JoinPlanner::certificates_dir() const {
  node::State state;
  state.kubeadm_config = found_.kubeadm_config;
  return render::read_needs(inputs(state)).directory;
}

// An invite holds all that a dry run needs, so that one goes on where only root can read the host's certificates.
pki::Bundle JoinPlanner::certificates_in(const std::string& directory) const {
  const bool can_do_without = executor_.is_dry_run() && has_offered_ca();
  return with_offered(can_do_without ? pki::Bundle() : pki::load(world_.files, directory), found_.offered, directory);
}

// Behind a load balancer the API server's host is no member, and the API says where they are.
void JoinPlanner::find_etcd(etcd::Client& client) {
  Waiting waiting(world_.clock, world_.events);
  for (const Deadline deadline(world_.clock, method_.patience);; world_.clock.pause(250ms)) {
    try {
      client.last_known_members();
      return;
    } catch (const etcd::Failure& failure) {
      auto endpoints = found_.api ? endpoints_from_api(world_, found_, certificates_dir()) : net::Urls();
      const bool gives_up = !found_.api || deadline.has_passed();
      if (gives_up && are_local(method_.invite ? client.endpoints() : endpoints)) {
        throw failure.followed_by("the members are known by loopback addresses alone, which here mean this host",
                                  advice_for_local_member());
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
net::Urls JoinPlanner::endpoints_by_srv(const pki::Bundle& have) const {
  auto wanted = inputs({});
  auto draft = render::draft(wanted, world_.facts());
  const auto inventory = observe_inventory(world_, draft.settings);
  executor_.require(check_inventory(inventory));
  if (!names_an_address(wanted)) wanted.likely_address = inventory.address_on(world_.facts());
  if (wanted.likely_address) draft = render::draft(wanted, world_.facts());
  const auto certificates = certificates_to_ask_with(have, draft.needs, world_.clock.now());
  const auto answers = etcd::ask_peers(world_.network(), inventory.other_urls(draft.member()),
                                       credentials_for(world_, certificates, draft.member()).peer);
  executor_.require(check_one_cluster(answers));
  auto endpoints = etcd::client_urls_in(answers);
  if (endpoints.empty()) executor_.require({no_member_answers(inventory, answers)});
  return endpoints;
}

ClusterAccess& JoinPlanner::access() {
  if (access_) return *access_;
  found_ = follow_join_method(world_, method_);
  const auto directory = certificates_dir();
  const auto have = certificates_in(directory);
  // With a clock that is behind, the first handshake would fail and not say why.
  executor_.require(check_clock(have, world_.clock.now()));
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
  return access_.emplace(ClusterAccess{std::move(client), std::move(leads)});
}

std::optional<net::Ip> JoinPlanner::source_towards(const cluster::Survey& survey) const {
  const auto names = world_.resolver.resolve_hosts({survey.peer_urls()});
  for (const auto& url : survey.peer_urls()) {
    for (const auto& address : names[url.host].addresses) {
      if (const auto source = world_.system.source_towards(address); source && source->is_routable()) return source;
    }
  }
  return std::nullopt;
}

void JoinPlanner::read_trust(JoinPlan& plan) {
  auto& client = access().client;
  const auto have = certificates_in(certificates_dir());
  const auto shared = etcd::retrying(client, executor_.timeout(),
                                     [&] { return observe_shared_trust(client, plan.survey.cluster_id, have); });
  plan.trust = shared.trust;
  plan.trust_findings = check_stored_trust(shared);
  for (auto& each : plan.trust_findings) {
    if (shared.trust_verdict != cluster::TrustVerdict::Kind::offered) each.severity = Severity::warning;
  }
  append(plan.trust_findings, check_no_newer_trust(plan.survey, shared));
  for (auto& each : plan.trust_findings) each.fix = "join with a new invite, which carries a node's copy of the record";
}

node::State JoinPlanner::starting_state(const cluster::Survey& survey, const cluster::Trust& trust) {
  auto& client = access().client;
  node::State state;
  state.joined_by = join_method_name(request_.cluster, user_);
  state.began_as_learner = true;
  state.kubeadm_config = found_.kubeadm_config;
  state.stored_config = etcd::retrying(client, executor_.timeout(), [&] { return read_upload(client, trust).yaml; });
  if (request_.replaces) {
    executor_.check([&] {
      const auto node = observe_node(world_, "", OnDamage::pass_over);
      state.layer = inherited_layer(node, user_, survey.cluster_id);
      if (state.layer && state.kubeadm_config.empty()) state.kubeadm_config = node.state.kubeadm_config;
      return Findings();
    });
  }
  return state;
}

JoinPlan JoinPlanner::plan() {
  const bool is_first = !std::exchange(has_planned_, true);
  auto& cluster = access();
  JoinPlan plan{render::Plan(), is_first && request_.takeover ? request_.takeover->survey
                                                              : survey_patiently(world_, cluster, executor_.timeout())};
  const auto& survey = plan.survey;
  executor_.require(check_changeable(survey));
  plan.replaces = request_.replaces;
  plan.takeover = request_.takeover;
  read_trust(plan);
  plan.next = starting_state(survey, plan.trust);
  auto diagnostics = user_.diagnostics;
  if (method_.invite && method_.invite->cluster_id != survey.cluster_id)
    diagnostics.note({}, "the cluster has been restored or founded anew since the invite was made");
  warn_of_unstored_backup(plan.next, user_, diagnostics);
  if (shared_clusters(plan.next).empty() && !user_.has_cluster_file())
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
  plan.partition = sort_members(survey, draft.member(), plan.names, plan.replaces, takeover.given_up);
  plan.own_targets =
      takeover.slot.empty() ? plan.names.leading_to(records.targets, draft.member().peer_urls()) : takeover.slot;
  wanted.membership.peers = plan.partition.others;
  wanted.membership.is_live = true;
  wanted.membership.srv_fits = srv_fits(records, draft.member(), plan.partition, plan.names);
  plan.rendered = render::render(wanted, facts, diagnostics);
  if (!is_first) diagnostics.notices.clear();
  world_.events.report(diagnostics);
  note_membership(plan.next, survey,
                  plan.partition.replaced != 0 ? plan.partition.replaced : plan.partition.waiting_learner);
  remember(plan.next, user_);
  return plan;
}

JoinPlan JoinPlanner::plan_offline() {
  JoinPlan plan;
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
  if (plan.rendered.settings.has("initial-cluster") && executor_.is_dry_run()) {
    world_.events.note(
        "the cluster is not asked, so initial-cluster lists only the members that the files name; a real join lists "
        "them all");
  }
  return plan;
}

const Certificates& JoinPlanner::certificates(const JoinPlan& plan) {
  auto needs = needs_of_run(executor_, plan.rendered.needs);
  const auto have = certificates_ ? certificates_->bundle : certificates_in(needs.directory);
  // Without the CA key it may have to do without its target's name, and is then listed under the URL that it
  // advertises.
  if (!have[pki::Role::ca].key.empty()) add_target_names(needs, plan.own_targets);
  if (have[pki::Role::ca].certificate.empty()) {
    throw Error(Exit::preflight,
                "etcd's CA " + pki::certificate_path(needs.directory, pki::Role::ca) + " is not on this host",
                "copy ca.crt and ca.key there from a member, or join with --invite");
  }
  auto made = as_refusal(world_, [&] { return plan_certificates(have, needs, world_.clock.now()); });
  made.bundle = with_trust(made.bundle, plan.trust, {}, {}, needs, world_.clock.now());
  if (certificates_) made.issued.merge(certificates_->issued);
  if (access_) access_->leads.peer_tls = credentials_for(world_, made.bundle, plan.rendered.member()).peer;
  return certificates_.emplace(std::move(made));
}

void JoinPlanner::check_host(const JoinPlan& plan) {
  if (!can_check_host(executor_, plan.rendered)) return;
  const auto& member = plan.rendered.member();
  const auto peers = plan.partition.other_urls();
  HostView host;
  executor_.check([&] {
    host = observe_host(world_, member, observe_installed(world_), peers, !executor_.is_dry_run());
    auto findings = phases::check_host(host, plan.rendered, peers, database_to_copy(plan.survey));
    append(findings, check_joiner_address(member));
    return findings;
  });
  executor_.check([&] { return check_certificates(host, member, certificates(plan).bundle, world_.clock.now()); });
}

JoinPlan JoinPlanner::decided(JoinPlan plan) {
  Leftovers leftovers;
  std::vector<PeerView> peers;
  executor_.check([&] {
    if (!can_check_host(executor_, plan.rendered)) return Findings();
    if (const auto installed = observe_installed(world_)) leftovers.installed = observe_data(world_, *installed);
    leftovers.in_the_way = observe_data(world_, plan.rendered.member());
    plan.certificates = certificates(plan);
    plan.peer_urls = peer_urls_to_list(plan, plan.certificates.bundle);
    peers = observe_peers(world_, voters_to_reach(plan), access().leads.peer_tls);
    return Findings();
  });
  plan.decision = decide_join(plan, leftovers, world_.format().file());
  append(plan.decision.findings, plan.trust_findings);
  append(plan.decision.findings, check_still_accepted(plan.certificates.bundle, plan.trust));
  append(plan.decision.findings, check_peers(peers, plan.rendered.member()));
  const auto& release = plan.rendered.image.release;
  if (release && release->minor > plan.survey.version().value_or(*release).minor) {
    const auto agreed = observe_cluster_version(world_, voters_to_reach(plan), access().leads.peer_tls);
    append(plan.decision.findings, check_cluster_version(agreed, release));
  }
  return plan;
}

}  // namespace etcdboot::phases
