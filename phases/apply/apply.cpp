#include "phases/apply/apply.hpp"

#include <utility>

#include "lib/certs/keys.hpp"
#include "lib/cluster/renewals.hpp"
#include "lib/pki/store.hpp"
#include "phases/apply/operation.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/host.hpp"
#include "phases/checks/trust_files.hpp"
#include "phases/steps/certificate_files.hpp"
#include "phases/steps/clock.hpp"
#include "phases/steps/downgrade.hpp"
#include "phases/steps/issuer.hpp"
#include "phases/steps/member_config.hpp"
#include "phases/steps/node_files.hpp"
#include "phases/steps/report.hpp"
#include "phases/steps/upgrade_snapshot.hpp"
#include "phases/trust/check_members.hpp"
#include "phases/trust/upkeep.hpp"
#include "phases/views/kubeadm_config.hpp"

namespace etcdboot::phases {
namespace {

void observe_versions(const World& world, const ClusterAccess& access, ChangeView& view) {
  view.survey = access.with_versions(std::move(view.survey));
  if (view.own() != nullptr) view.data_versions = view.own()->data;
  if (!view.data_versions.cluster && view.node.data.has_database)
    view.data_versions =
        etcd::read_stored_versions(world.files, node::Data(world.files, view.node.require_member()).database());
}

class Apply {
 public:
  Apply(Executor& executor, const ApplyRequest& request, UserConfig user, std::function<void(const ApplyReport&)> show)
      : executor_(executor),
        world_(executor.world),
        request_(request),
        user_(std::move(user)),
        show_(std::move(show)),

        access_(executor.observer.connect(node_with_member())) {}

  ApplyReport run() {
    Locked<ChangePlan> locked{nullptr, plan(Round::draft)};
    if (!locked.plan.view.is_alone) executor_.require(check_kubeadm_config(world_, locked.plan.view.node.state));
    if (locked.plan.changes_member()) prepare(locked.plan);
    if (locked.plan.changes_member() && !locked.plan.view.is_alone) {
      locked = executor_.plan_under_lock(access_.client, "the apply on " + locked.plan.old().name(),
                                         Executor::UnderAlarm::refuse, [&] { return final_plan(); });
    }
    executor_.run(locked.plan, [&](ApplyAction action) { perform(action, locked); });
    if (!locked.plan.changes_member()) keep_member(locked.plan);
    executor_.expect(node_after(locked.plan));
    return report_of(locked.plan);
  }

 private:
  enum class Round { draft, under_lock };

  NodeView node_with_member() const {
    auto node = executor_.observer.node();
    node.require_member();
    return node;
  }

  ChangeView observe(Round round) {
    ChangeView view;
    view.survey = request_.is_local ? access_.survey() : executor_.observer.survey(executor_.timeout());
    view.node = node_with_member();
    executor_.require(check_holds_database(world_, view.node));
    view.is_local = request_.is_local;
    view.follows_host = request_.follows_host;
    view.must_restart = request_.must_restart;
    view.is_timed = request_.timed_upload.has_value();
    view.saved_config = view.node.state.stored_config;
    view.saved_layer = view.node.state.layer;
    view.outage = world_.supervisor.restart_traits(view.node.require_member()).outage(view.survey.voters());
    if (const auto* own = find_own(world_, view.node, view.survey)) view.listed_id = own->member.id;
    executor_.require(check_listed(view));
    view.is_alone = request_.is_local || (round == Round::draft && is_stranded(view));
    if (!view.is_alone)
      executor_.check([&] { return check_quorum(view.survey, "to change this member all the same, pass --local; "); });
    view.is_alone = view.is_alone || !view.survey.is_confirmed();
    view.trust = cluster::own_trust(view.node.certificates);
    as_refusal(world_, [&] {
      if (!view.is_alone) etcd::retrying(access_.client, executor_.timeout(), [&] { read_shared(view); });
      read_kubeadm_config(world_, view.node.state);
    });
    executor_.require(check_pin(request_.ca_pin, view.trust));
    return view;
  }

  void read_shared(ChangeView& view) {
    auto& client = access_.client;
    view.trust =
        cluster::verify_trust(client.get(cluster::trust_key).value, view.node.certificates, request_.ca_pin).trust;
    const auto upload = read_upload(client, view.trust);
    // With none stored the node keeps the one that it has, such as the file that `up` was given.
    if (!upload.yaml.empty()) view.node.state.stored_config = upload.yaml;
    view.upload = upload.id();
    view.answers = cluster::read_renewals(client, view.survey.cluster_id)[view.listed_id].answers;
  }

  // What there is to look at next depends on what the config renders, so looking and planning take turns.
  ChangePlan plan(Round round) {
    auto plan = render_change(observe(round), user_);
    // Notices are said once. A timer that only waits for its turn has nothing to say.
    if (round != (plan.view.is_timed ? Round::under_lock : Round::draft)) plan.diagnostics.notices.clear();
    world_.events.report(plan.diagnostics);
    const auto& node = plan.view.node;
    const auto& directory = plan.rendered.needs.directory;
    as_refusal(world_, [&] {
      add_trust(plan, directory == node.certificates_dir ? node.certificates : pki::load(world_.files, directory),
                user_);
    });
    const auto& next = plan.rendered.member();
    auto findings = decide_change(plan, world_.resolver.resolve_hosts({plan.listed_urls, next.peer_urls()}),
                                  observe_data(world_, next));
    if (plan.restarts) observe_versions(world_, access_, plan.view);
    append(findings, decide_version(plan));
    if (const auto& upload = request_.timed_upload) {
      const auto shared = plan.view.is_alone
                              ? SharedView()
                              : observe_shared(access_.client, plan.view.survey.cluster_id, node.certificates);
      executor_.require(check_turn(plan, shared, *upload));
    }
    if (plan.changes_member() && std::exchange(shown_, plan.differences) != plan.differences) show_(report_of(plan));
    executor_.require(findings);
    executor_.check([&] {
      plan.certificates =
          try_member_certificates(world_, plan.trusting, plan.rendered.needs, request_.invite, plan.view.trust);
      if (auto back = check_does_not_go_back(plan.trusting, plan.certificates.bundle); !back.empty()) return back;
      auto found = check_issuer(executor_, directory, plan.certificates.bundle, plan.trusting);
      if (dates_certificates(node, plan.certificates.bundle)) append(found, check_own_clock(executor_, node));
      return found;
    });
    for (const auto& place : former_places(world_, plan.old(), plan.next))
      plan.former_places.push_back(place.data_dir());
    add_apply_steps(plan);
    return plan;
  }

  ApplyReport report_of(const ChangePlan& plan) const {
    return {plan.old().name(), plan.differences, plan.restarts, plan.has(ApplyAction::write_certificates)};
  }

  // Does all that can be done before the lock. Whether the cluster can spare this member for a restart shows only once
  // the other nodes have had their turn.
  void prepare(ChangePlan plan) {
    const auto& next = plan.rendered.member();
    executor_.require_live();
    if (executor_.can_check_host()) {
      executor_.check([&] {
        auto findings = check_host_for(executor_, plan.rendered, plan.old(), plan.certificates.bundle);
        append(findings, check_room(plan, observe_room(world_, next)));
        return findings;
      });
    }
    prepared_ = next.text();
    std::erase_if(plan.findings, [](const Finding& finding) { return finding.id == ProblemId::breaks_quorum; });
    executor_.approve(plan);
    executor_.housekeeping(
        [&] { world_.supervisor.fetch_program(next, supervisor::OnMissing::fail, executor_.timeout()); });
  }

  ChangePlan final_plan() {
    auto plan = this->plan(Round::under_lock);
    if (!plan.changes_member()) return plan;
    if (plan.rendered.member().text() != prepared_) prepare(plan);
    // Old connections hide an expired certificate, which shows only when a member has to connect anew.
    const auto tls = credentials_for(world_, plan.certificates.bundle, plan.rendered.member()).peer;
    if (!tls.certificate.empty() && plan.restarts)
      append(plan.findings, check_peers(observe_peers(world_, plan.view.survey.peers_to_reach(plan.member_id()), tls),
                                        plan.rendered.member()));
    return plan;
  }

  void perform(ApplyAction action, Locked<ChangePlan>& locked) {
    auto& plan = locked.plan;
    switch (action) {
      case ApplyAction::save_snapshot:
        snapshot_ = save_upgrade_snapshot(world_, access_.client, executor_.timeout());
        // The download may have taken long, so the cluster is judged again.
        if (locked.lock) executor_.approve(plan = final_plan());
        return;
      case ApplyAction::change_member:
        if (plan.changes_member()) return change_member_and_version(locked);
        // The plan that was made after the snapshot has other steps.
        return executor_.run(plan, [&](ApplyAction other) { perform(other, locked); });
      case ApplyAction::write_certificates:
        return write_certificates(world_, plan.rendered.needs.directory,
                                  certs::make_certificates(plan.certificates, world_.clock.now()));
      case ApplyAction::remember_config:
        return save_member_state(world_, plan.next, plan.old(), {});
      case ApplyAction::close_former_places:
        require_serving(plan);  // The old copy stays until the new one is known to work.
        return close_former_places(world_, plan.old(), plan.next);
    }
  }

  void change_member_and_version(const Locked<ChangePlan>& locked) {
    const auto& plan = locked.plan;
    if (plan.cancels_downgrade) cancel_downgrade(executor_, access_);
    try {
      if (plan.lowers_to) lower_versions(executor_, access_, *plan.lowers_to, [&] { locked.confirm(); });
      change_member(executor_, locked, snapshot_);
    } catch (const Error&) {
      // With a journal the change may yet be finished, and needs the versions to stay low.
      if (plan.lowers_to && !plan.view.survey.is_downgrading && !node::has_journal(world_.files)) {
        const HoldCancellation hold(world_.cancellation);
        world_.events.warn_on_failure([&] { cancel_downgrade(executor_, access_); }, "see `etcdboot status`");
      }
      throw;
    }
    if (plan.lowers_to || plan.view.survey.is_downgrading) await_end_if_all_are_back(executor_, access_);
  }

  // The member stays as it runs, and the node notes the config that it has now been compared with.
  void keep_member(const ChangePlan& plan) {
    executor_.housekeeping([&] {
      executor_.claim_node();
      save_member_state(world_, plan.next, plan.old(), {});
      // Writing unchanged certificates again syncs them, and removes temporary files that a kill has left.
      if (!plan.certificates.differ_from(plan.view.node.certificates))
        write_certificates(world_, plan.rendered.needs.directory, {plan.view.node.certificates});
    });
    if (executor_.is_live()) executor_.attempt([&] { require_serving(plan); });
    if (!executor_.would_refuse())
      world_.events.step("the " + plan.old().definition() + " is as it should be; no restart");
  }

  void require_serving(const ChangePlan& plan) {
    if (plan.view.own() != nullptr && plan.view.own()->is_healthy()) return;
    auto own = own_client(world_, plan.old());
    std::string fault;
    const auto serves = [&] {
      try {
        fault = own.status().leader != 0 ? "" : "it has no leader";
      } catch (const etcd::Failure& failure) {
        fault = failure.what();
      }
      return fault.empty();
    };
    if (poll_until(world_.clock, world_.events, "the member to serve", std::min<Duration>(executor_.patience(), 10s),
                   serves, 200ms))
      return;
    throw Error(Exit::failed, ProblemId::member_down,
                "the " + plan.old().definition() + " is as it should be, and the member does not serve: " + fault,
                "see `etcdboot status`");
  }

  Executor& executor_;
  const World& world_;
  const ApplyRequest& request_;
  UserConfig user_;
  std::function<void(const ApplyReport&)> show_;
  ClusterAccess& access_;
  std::optional<std::vector<Difference>> shown_;
  /// The definition that the host has been checked for.
  std::string prepared_;
  /// The file that was saved before an upgrade, or "".
  std::string snapshot_;
};

}  // namespace

ApplyReport apply(const World& world, const ApplyRequest& request,
                  const std::function<void(const ApplyReport&)>& show) {
  auto user = read_member_config(world, request.config);
  const auto on_unfinished = request.is_local ? OnUnfinished::try_then_continue : OnUnfinished::settle_or_refuse;
  Executor executor(world, request.controls.with(user), {.command = "apply", .on_unfinished = on_unfinished});
  try {
    auto report = Apply(executor, request, std::move(user), show).run();
    close_open_keys(executor);
    report_quietly(executor);
    if (!request.is_local && keep_trust_by_hand(executor)) report.changes_certificates = true;
    return report;
  } catch (const Error&) {
    if (executor.changes() != 0) report_quietly(executor);
    throw;
  }
}

ApplyReport apply(Executor& executor, const ApplyRequest& request, UserConfig user) {
  return Apply(executor, request, std::move(user), [](const ApplyReport& /*report*/) {}).run();
}

}  // namespace etcdboot::phases
