#include "phases/apply/apply.hpp"

#include "lib/pki/store.hpp"
#include "lib/text/path.hpp"
#include "phases/apply/operation.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/host.hpp"
#include "phases/checks/room.hpp"
#include "phases/checks/trust_files.hpp"
#include "phases/rollout/check.hpp"
#include "phases/steps/certificate_files.hpp"
#include "phases/steps/download.hpp"
#include "phases/steps/issuer.hpp"
#include "phases/steps/member_config.hpp"
#include "phases/steps/node_files.hpp"
#include "phases/steps/report.hpp"
#include "phases/trust/check_members.hpp"
#include "phases/trust/upkeep.hpp"
#include "phases/views/cluster.hpp"
#include "phases/views/kubeadm_config.hpp"

namespace etcdboot::phases {
namespace {

class Apply {
 public:
  Apply(Executor& executor, const ApplyRequest& request, UserConfig user,
        const std::function<void(const ApplyReport&)>& show)
      : executor_(executor),
        world_(executor.world),
        request_(request),
        user_(std::move(user)),
        show_(show),
        invite_(read_invite(world_, request.invite)),
        access_(access_cluster(world_, node_with_member())) {}

  ApplyReport run() {
    const auto draft = plan(false);
    if (!draft.view.is_alone) executor_.require(check_kubeadm_config(world_, draft.view.node.state));
    if (!draft.restarts && !draft.moves) return keep(draft);
    prepare(draft);
    std::optional<Locked<ChangePlan>> locked;
    if (!draft.view.is_alone) {
      locked =
          executor_.plan_under_lock(access_.client, "the apply on " + draft.old().name(), Executor::UnderAlarm::refuse,
                                    [&] { return checked(executor_.is_dry_run() ? draft : plan(true)); });
    } else if (executor_.approve(draft.decision)) {
      locked = {nullptr, draft};
    }
    if (!locked) return report_of(draft);
    const auto snapshot = save_snapshot(locked->plan);
    // That may have taken long.
    if (!snapshot.empty() && locked->lock) executor_.approve((locked->plan = checked(plan(true))).decision);
    if (!locked->plan.restarts && !locked->plan.moves) return keep(locked->plan);
    change_member(executor_, access_, *locked, snapshot);
    return report_of(locked->plan);
  }

 private:
  NodeView node_with_member() const {
    auto node = observe_node(world_);
    node.require_member();
    return node;
  }

  ChangeView observe(bool has_lock) {
    ChangeView view;
    view.survey = request_.is_local ? access_.survey() : survey_patiently(world_, access_, executor_.timeout());
    view.node = node_with_member();
    executor_.require(check_holds_database(world_, view.node));
    view.follows_host = request_.follows_host;
    view.must_restart = request_.must_restart;
    view.is_timed = request_.timed_upload.has_value();
    view.saved_config = view.node.state.stored_config;
    view.outage = world_.supervisor.describe_outage(view.survey.voters() == 1);
    if (const auto* own = find_own(world_, view.node, view.survey)) view.listed_id = own->member.id;
    executor_.require(check_listed(view));
    view.is_alone = request_.is_local || (!has_lock && is_stranded(view));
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
        cluster::judge_trust(client.get(cluster::trust_key).value, view.node.certificates, request_.ca_pin).trust;
    const auto upload = read_upload(client, view.trust);
    view.node.state.stored_config = upload.yaml;
    view.upload = upload.id();
    view.answers = cluster::read_renewals(client, view.survey.cluster_id)[view.listed_id].answers;
  }

  ChangePlan plan(bool has_lock) {
    auto plan = render_change(observe(has_lock), user_);
    // They are said once. A timer that only waits for its turn has nothing to say.
    if (has_lock != plan.view.is_timed) plan.diagnostics.notices.clear();
    world_.events.report(plan.diagnostics);
    const auto& node = plan.view.node;
    const auto& directory = plan.rendered.needs.directory;
    as_refusal(world_, [&] {
      add_trust(plan, directory == node.certificates_dir ? node.certificates : pki::load(world_.files, directory),
                user_);
    });
    const auto& next = plan.rendered.member();
    const auto findings = decide_change(plan, world_.resolver.resolve_hosts({plan.listed_urls, next.peer_urls()}),
                                        observe_data(world_, next));
    if (const auto& upload = request_.timed_upload) {
      const auto shared = plan.view.is_alone
                              ? SharedView()
                              : observe_shared(access_.client, plan.view.survey.cluster_id, node.certificates);
      executor_.require(check_turn(plan, shared, *upload));
    }
    if (plan.restarts || plan.moves) show(plan);
    executor_.require(findings);
    executor_.check([&] {
      plan.certificates = member_certificates(executor_, plan.trusting, plan.rendered.needs, invite_, plan.view.trust);
      if (auto back = check_does_not_go_back(plan.trusting, plan.certificates.bundle); !back.empty()) return back;
      return check_issuer(world_, directory, plan.certificates.bundle, plan.trusting);
    });
    return plan;
  }

  ApplyReport report_of(const ChangePlan& plan) const {
    return {executor_.outcome(), plan.old().name(), plan.differences, plan.restarts};
  }

  void show(const ChangePlan& plan) {
    if (std::exchange(shown_, plan.differences) != plan.differences) show_(report_of(plan));
  }

  // All that can be done before the lock. Whether the others can carry a restart shows only once they have had their
  // turn.
  void prepare(const ChangePlan& plan) {
    const auto& next = plan.rendered.member();
    if (!world_.files.is_rooted()) {
      executor_.check([&] {
        const auto host = observe_host(world_, next, plan.old(), {}, !executor_.is_dry_run());
        auto findings = check_host(host, plan.rendered, {}, 0);
        append(findings, check_room(plan, observe_room(world_, next)));
        if (plan.certificates.bundle != pki::Bundle())
          append(findings, check_certificates(host, next, plan.certificates.bundle, world_.clock.now()));
        return findings;
      });
    }
    executor_.require_live();
    prepared_ = next.text();
    auto decision = plan.decision;
    std::erase_if(decision.findings, [](const Finding& finding) { return finding.id == ProblemId::breaks_quorum; });
    if (executor_.approve(decision)) world_.supervisor.require_program(next, executor_.timeout());
  }

  ChangePlan checked(ChangePlan plan) {
    if (!plan.restarts && !plan.moves) return plan;
    if (plan.rendered.member().text() != prepared_) prepare(plan);
    // Old connections hide an expired certificate, which shows only when a member has to connect anew.
    const auto tls = credentials_for(world_, plan.certificates.bundle, plan.rendered.member()).peer;
    if (!tls.certificate.empty() && plan.restarts)
      append(plan.decision.findings,
             check_peers(observe_peers(world_, plan.peers_to_reach(), tls), plan.rendered.member()));
    if (!tls.certificate.empty() && plan.old().image() != plan.rendered.image.reference) {
      const auto agreed = observe_cluster_version(world_, plan.view.survey.peer_urls(), tls);
      append(plan.decision.findings, check_cluster_version(agreed, plan.rendered.image.release));
    }
    return plan;
  }

  std::string save_snapshot(const ChangePlan& plan) {
    if (plan.old().image() == plan.rendered.member().image()) return "";
    if (!plan.view.survey.is_confirmed()) {
      world_.events.warn(std::string("no snapshot can be taken before the ") + plan.old().terms().source +
                         " changes, as the cluster does not answer");
      return "";
    }
    auto path = path::join(node::backups_dir, "snapshot-" + fresh_stamp(world_) + ".db");
    executor_.act("", [&] {
      world_.files.make_folder(node::backups_dir, 0700);
      download_snapshot(world_, access_.client, world_.files.real(path), executor_.timeout());
    });
    world_.events.step("saved a snapshot as " + path);
    return path;
  }

  // The member stays as it runs, so only its certificates and what the node remembers may change.
  ApplyReport keep(const ChangePlan& plan) {
    const auto& node = plan.view.node;
    auto next = plan.next;
    next.member = plan.old().text();
    const bool renews = plan.certificates.bundle != pki::Bundle() && plan.certificates.bundle != node.certificates;
    if (renews) executor_.act("write new certificates", [] {});
    if (next.layer != node::load_state(world_.files).layer) executor_.act("remember this node's config", [] {});
    executor_.save_state(next);
    if (!executor_.is_dry_run()) write_certificates(world_, plan.rendered.needs.directory, plan.certificates);
    if (!world_.files.is_rooted()) require_serving(plan);
    if (!world_.files.is_rooted() && !executor_.is_dry_run()) close_former_places(world_, plan.old(), next);
    if (!executor_.is_dry_run())
      world_.events.step("the " + plan.old().definition() + " is as it should be; no restart");
    auto report = report_of(plan);
    report.changes_certificates = renews;
    return report;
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
    if (poll_until(world_.clock, world_.events, "the member to serve",
                   executor_.is_dry_run() ? 0s : std::min<Duration>(executor_.timeout(), 10s), serves, 200ms))
      return;
    const auto message =
        "the " + plan.old().definition() + " is as it should be, and the member does not serve: " + fault;
    if (!executor_.is_dry_run()) throw Error(Exit::failed, ProblemId::member_down, message, "see `etcdboot status`");
    world_.events.warn(message);
  }

  Executor& executor_;
  const World& world_;
  const ApplyRequest& request_;
  UserConfig user_;
  const std::function<void(const ApplyReport&)>& show_;
  std::optional<cluster::Invite> invite_;
  ClusterAccess access_;
  std::optional<std::vector<Difference>> shown_;
  /// The definition that the host has been checked for.
  std::string prepared_;
};

}  // namespace

ApplyReport apply(const World& world, const ApplyRequest& request,
                  const std::function<void(const ApplyReport&)>& show) {
  auto user = read_member_config(world, request.config);
  Executor executor(world, user.applied_to(request.controls),
                    {"apply", Intent::Reach::node,
                     request.is_local ? OnUnfinished::try_then_continue : OnUnfinished::settle_or_refuse});
  try {
    auto report = Apply(executor, request, std::move(user), show).run();
    report_quietly(executor);
    if (!request.is_local && keep_trust_by_hand(executor)) report.changes_certificates = true;
    report.outcome = executor.outcome();
    return report;
  } catch (const Error&) {
    if (executor.outcome().changed) report_quietly(executor);
    throw;
  }
}

ApplyReport apply(Executor& executor, const ApplyRequest& request, UserConfig user) {
  const std::function<void(const ApplyReport&)> show_nothing = [](const ApplyReport& /*report*/) {};
  return Apply(executor, request, std::move(user), show_nothing).run();
}

}  // namespace etcdboot::phases
