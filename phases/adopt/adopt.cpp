#include "phases/adopt/adopt.hpp"

#include "lib/certs/keys.hpp"
#include "lib/pki/store.hpp"
#include "lib/render/needs.hpp"
#include "lib/supervisor/foreign/guard.hpp"
#include "phases/adopt/certificates.hpp"
#include "phases/adopt/check.hpp"
#include "phases/adopt/operation.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/host.hpp"
#include "phases/steps/certificate_files.hpp"
#include "phases/steps/member_config.hpp"
#include "phases/steps/report.hpp"
#include "phases/steps/timer.hpp"
#include "phases/steps/upgrade_snapshot.hpp"
#include "phases/views/invite.hpp"
#include "phases/views/shared.hpp"

namespace etcdboot::phases {
namespace {

Strings files_newer_than_process(const World& world, const OtherEtcd& other, const OtherService& service) {
  const auto& process = other.process;
  if (!other.runs()) return {};
  Strings files{process.program};
  if (!other.config_file.empty()) files.push_back(other.config_file);
  for (const auto& file : service.files) {
    if (world.files.exists(file)) files.push_back(file);
  }
  // etcd reads its CAs only as it starts, and its own pairs at each connection.
  const auto member = other.as_member();
  for (const auto* flag : {"trusted-ca-file", "peer-trusted-ca-file"}) {
    if (member.settings().has(flag)) add_once(files, member.host_path_of(flag));
  }
  std::erase_if(files, [&](const std::string& file) {
    return world.system.started_after(process.id, file) && (file != process.program || !process.is_program_gone);
  });
  return files;
}

class Adoption {
 public:
  Adoption(Executor& executor, const AdoptRequest& request, UserConfig user, CertificateSources sources)
      : executor_(executor),
        world_(executor.world),
        request_(request),
        user_(std::move(user)),
        sources_(std::move(sources)) {}

  AdoptReport run(const ShowAdoption& show) {
    read_process();
    auto draft = plan();
    world_.events.report(draft.diagnostics);
    tell_of_losses(draft);
    show(report_of(draft));
    // Whether the cluster can spare this member shows only once the other nodes have had their turn.
    std::erase_if(draft.findings, [](const Finding& each) { return each.id == ProblemId::breaks_quorum; });
    executor_.approve(draft);
    const auto locked = executor_.plan_under_lock(executor_.observer.client(), "the adoption of " + former_.name(),
                                                  Executor::UnderAlarm::refuse, [&] {
                                                    read_process();
                                                    return plan();
                                                  });
    executor_.run(locked.plan, [&](AdoptAction action) { perform(action, locked); });
    return report_of(locked.plan);
  }

 private:
  void read_process() {
    const auto chosen = choose_other_etcd(observe_other_etcds(world_), request_.service);
    executor_.require(chosen.findings);
    other_ = chosen.other;
    if (other_.keeper.empty() && !other_.service.empty()) {
      if (!timer_of(world_).check().empty())
        throw Error(Exit::preflight, ProblemId::not_adoptable, "this host runs no etcd under systemd",
                    "`etcdboot apply` takes over a static pod");
      service_ = handover_of(world_, other_.service).inspect(other_.process);
    }
    executor_.require(check_service(other_, service_, files_newer_than_process(world_, other_, service_)));
    release_ = flags::Version::parse(world_.facts().version_of(other_.process.program));
    former_ = other_.as_member(release_, service_.user, sources_.directory);
    executor_.require(check_settings(other_, release_, node::process_of(world_.files, former_)));

    auto& theirs = sources_.theirs = observe_other_files(world_, other_, former_);
    auto given = request_.target.tls.value_or(net::Tls());
    if (!given.key.empty()) theirs.clients.insert(theirs.clients.begin(), {given.certificate, given.key});
    if (given.authority.empty() && !sources_.named_ca.certificate.empty())
      given.authority = sources_.named_ca.certificate;
    const auto client = client_for(theirs, given, world_.clock.now());
    const net::Tls peer{theirs.peer_authority.empty() ? client.authority : theirs.peer_authority,
                        theirs.peer.certificate, theirs.peer.key};
    executor_.observer.use({{world_.network(), former_.local_endpoints(), client}, {peer, former_.peer_urls()}});
  }

  AdoptView observe() {
    AdoptView view{executor_.observer.node(OnDamage::fail, sources_.directory), other_.service};
    auto& certificates = view.node.certificates = gather_certificates(world_, sources_);
    view.survey = executor_.observer.survey(executor_.timeout());
    executor_.require(check_changeable(view.survey));
    view.member_id = observe_data(world_, former_).wal.identity.member_id;
    const auto* own = view.survey.find(view.member_id);
    executor_.require(check_is_voter(own, former_.name()));

    // etcd goes by the member list, whatever the flag says; and it may advertise a default host of its own choice.
    member::FlagChanges listed;
    if (!net::same_urls(own->member.peer_urls, former_.peer_urls()))
      listed.emplace_back("initial-advertise-peer-urls", net::comma_list(own->member.peer_urls));
    if (!net::same_urls(own->member.client_urls, former_.client_urls()))
      listed.emplace_back("advertise-client-urls", net::comma_list(own->member.client_urls));
    view.former = world_.format().with_flags(former_, listed);
    view.wanted = world_.format().with_flags(view.former, flags_for_copies(sources_, former_, certificates));
    view.names = world_.resolver.resolve_hosts({own->member.peer_urls});
    view.free_for_backups = world_.files.free_space(node::backups_dir);

    auto& client = executor_.observer.client();
    view.stored = etcd::retrying(client, 3s, [&] { return client.get(cluster::config_key); });
    const auto& authority = certificates[pki::Role::ca].certificate;
    if (authority.empty() && view.stored.revision != 0) executor_.require({needs_invite(own->member)});
    view.trust = cluster::verify_trust(client.get(cluster::trust_key).value, certificates).trust;
    view.upload = cluster::verify_upload(view.stored, view.trust.with_new_ca(authority), view.trust.revoked);
    return view;
  }

  AdoptPlan plan() {
    return as_refusal(world_, [&] {
      auto plan = render_adoption(observe(), user_);
      plan.diagnostics.raise(Exit::preflight);
      plan.certificates = complete_certificates(world_, sources_, plan);
      const auto& member = plan.rendered.member();
      const auto& bundle = plan.certificates.bundle;
      signing_pair(world_, with_member(plan, bundle));
      plan.findings = check_host_for(executor_, plan.rendered, plan.view.former, bundle);
      std::erase_if(plan.findings, [&](const Finding& each) {
        return each.id == ProblemId::service_etcd && each.subject == other_.service;
      });
      // Old connections hide an expired certificate, which shows only when the member has to connect anew.
      const auto peers = plan.view.survey.only_healthy().peer_urls(plan.view.member_id);
      append(plan.findings,
             check_peers(observe_peers(world_, peers, credentials_for(world_, bundle, member).peer), member));
      add_adopt_steps(plan, pki::load(world_.files, sources_.directory));
      return plan;
    });
  }

  static NodeView with_member(const AdoptPlan& plan, const pki::Bundle& certificates) {
    auto node = plan.view.node;
    node.member = plan.rendered.member();
    node.certificates = certificates;
    return node;
  }

  void tell_of_losses(const AdoptPlan& plan) const {
    auto& events = world_.events;
    for (const auto& each : other_.flags(release_).idle) events.note(each + ", so that is left out");
    if (!service_.hooks.empty())
      events.warn("the " + text::join(service_.hooks, ", ") + " of " + other_.service +
                  " will no longer run; put what is needed into a drop-in of etcdboot's unit");
    if (!service_.priorities.empty()) events.note("a drop-in keeps " + text::join(service_.priorities, ", "));
    if (plan.rendered.member().settings().is_on("enable-v2"))
      events.warn("the member serves the v2 API, whose keys are in no snapshot and no backup");
    const auto& bundle = plan.certificates.bundle;
    if (!bundle[pki::Role::ca].key.empty()) return;
    events.note("the CA's key is not here, so this node's certificates are renewed by a member that has it");
    events.warn_on_failure([&] { pki::find_faults(bundle, plan.rendered.needs, world_.clock.now()); },
                           "so `etcdboot apply` on this node will need an invite");
  }

  AdoptReport report_of(const AdoptPlan& plan) const {
    return {former_.name(), etcd::Identity{plan.view.survey.cluster_id, plan.view.member_id}, other_.service,
            plan.differences, hazards_of(former_, other_.service)};
  }

  void perform(AdoptAction action, const Locked<AdoptPlan>& locked) {
    const auto& plan = locked.plan;
    auto& client = executor_.observer.client();
    switch (action) {
      case AdoptAction::save_snapshot:
        save_upgrade_snapshot(world_, client, executor_.timeout());
        return;
      case AdoptAction::write_certificates:
        return write_certificates(world_, sources_.directory,
                                  certs::make_certificates(plan.certificates, world_.clock.now()));
      case AdoptAction::store_config:
        locked.confirm();
        return store_config(plan);
      case AdoptAction::swap:
        try {
          return swap_units(
              executor_,
              {.our_member = plan.rendered.member().text(), .priorities = service_.priorities, .next = plan.next},
              locked.lock.get());
        } catch (const Error&) {
          // No other node has seen the first config, as this one still has the lock.
          const HoldCancellation hold(world_.cancellation);
          if (plan.view.stored.revision == 0 && !node::has_journal(world_.files)) {
            world_.events.warn_on_failure([&] {
              locked.confirm();
              client.erase(cluster::config_key);
            });
          }
          throw;
        }
    }
  }

  // It goes before the swap, so that no kill leaves a member whose CA the next node does not hear of.
  void store_config(const AdoptPlan& plan) {
    const auto& stored = plan.view.stored;
    const auto signer = signing_pair(world_, with_member(plan, pki::load(world_.files, sources_.directory)));
    if (!executor_.observer.client().put_if(cluster::config_key, stored.revision,
                                            cluster::sign_config(plan.next.stored_config, signer, stored)))
      throw Error("a config was uploaded meanwhile", "run the command again");
    if (stored.revision == 0) return world_.events.step("the cluster-wide config is stored in etcd");
    world_.events.note(
        "the stored config now has only what this member shares too; `etcdboot apply` on the members "
        "that are adopted already notes that, and restarts none");
  }

  Executor& executor_;
  const World& world_;
  const AdoptRequest& request_;
  UserConfig user_;
  CertificateSources sources_;
  OtherEtcd other_;
  OtherService service_;
  flags::Release release_;
  member::Spec former_;
};

// A rerun only puts back a guard that is gone.
AdoptReport keep_adopted(Executor& executor) {
  const auto& world = executor.world;
  const auto node = executor.observer.node();
  const auto& service = node.state.former.service;
  const auto name = node.require_member().name();
  if (service.empty() && !supervisor::find_other_etcds(world.files, world.system).empty())
    throw Error(Exit::preflight, ProblemId::second_etcd,
                "this node has the member " + name + " already, and a node has only one",
                "leave the other etcd as it is");
  if (!service.empty() && !supervisor::is_guarded(world.files, service)) {
    executor.run("keep " + service + " from starting", [&] { handover_of(world, service).guard(); });
  } else if (!executor.has_finished_rerun()) {
    world.events.step(name + " is this node's member already; `etcdboot apply` changes it");
  }
  if (service.empty()) return {name, node.identity};
  return {name, node.identity, service, {}, hazards_of(world.saved_member(node.state.former.member), service)};
}

}  // namespace

AdoptReport adopt(const World& world, const AdoptRequest& request, const ShowAdoption& show) {
  auto user = layers::read_user_config(world.files, request.config);
  raise_file_problems(user, world.facts());
  const auto timer = timer_wish(request.skipped_phases);
  const auto read_if_named = [&](const std::string& file) { return file.empty() ? "" : read_pem(world, file); };
  CertificateSources sources{render::read_needs(user.inputs()).directory};
  sources.named_ca = {pki::certificates_only(read_if_named(request.ca_certificate)), read_if_named(request.ca_key)};
  if (!request.ca_certificate.empty() && sources.named_ca.certificate.empty())
    throw Error(Exit::invalid, request.ca_certificate + " is not a certificate in PEM format", "name the cluster's CA");

  Executor executor(world, request.controls, {"adopt"});
  if (!executor.is_live())
    throw Error(Exit::preflight, ProblemId::not_adoptable, "a copy of a host's files has no process to adopt",
                "run this on the host itself");
  AdoptReport report;
  if (has_own_member(world)) {
    report = keep_adopted(executor);
    if (report.service.empty()) return report;
  } else {
    sources.invite = take_invite(world, request.invite);
    report = Adoption(executor, request, std::move(user), sources).run(show);
    if (sources.invite) executor.housekeeping([&] { note_used_invite(world, *sources.invite); });
  }
  report_quietly(executor);
  begin_upkeep(executor, timer);
  return report;
}

}  // namespace etcdboot::phases
