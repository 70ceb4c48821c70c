#include "phases/apply/plan.hpp"

#include <fmt/core.h>

#include "lib/flags/flatten.hpp"
#include "lib/flags/pipeline.hpp"
#include "lib/layers/node_layer.hpp"
#include "lib/render/needs.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/host.hpp"
#include "phases/checks/loopback.hpp"
#include "phases/checks/trust_files.hpp"
#include "phases/checks/versions.hpp"

namespace etcdboot::phases {
namespace {

bool has_old_address(const NodeView& node) {
  const auto listeners = node.require_member().peer_listeners();
  return std::all_of(listeners.begin(), listeners.end(), [&](const net::Url& url) {
    const auto ip = url.ip();
    return !ip || !ip->is_routable() || node.facts.has(*ip);
  });
}

// Whether only the stored config asks for another minor, and the member has never run that. Such a step takes the
// cluster.
bool lags_stored_release(const NodeView& node, const render::Inputs& inputs) {
  if (!node.state.lags_stored_config) return false;
  const auto wanted = render::draft(inputs, node.facts).image;
  const auto running = render::release_of(node.require_member().image());
  return wanted.release && running && wanted.release->minor != running->minor &&
         wanted.reference == render::draft(saved_inputs(node, {}, nullptr).inputs, node.facts).image.reference;
}

std::optional<VersionStep> version_step(const ChangePlan& plan) {
  const auto& image = plan.rendered.image;
  if (plan.old().image() == image.reference || !image.release) return std::nullopt;
  const auto* own = plan.view.own();
  const auto running = own != nullptr && own->version() ? own->version() : render::release_of(plan.old().image());
  return VersionStep{plan.member_id(), running, plan.view.data_versions, *image.release};
}

void decide_restart(ChangePlan& plan, const DataView& new_data) {
  const auto& view = plan.view;
  const bool has_been_member =
      view.node.state.member_id != 0 || (view.own() != nullptr && view.own()->member.has_started());
  if (has_been_member && !new_data.wal.may_hold_history())
    plan.findings.push_back(wiped_member(view.node, "a restart would start it empty"));
  const auto voters = view.survey.voters();
  if (plan.restarts && !plan.is_down() && (voters == 1 || voters == 2)) {
    plan.notice = fmt::format(
        "with {} the cluster has an outage while this member restarts: etcd is down for {}; "
        "longer with a large database",
        voters == 1 ? "one voter" : "two voters", view.outage);
  }
  if (view.is_alone && (!plan.is_down() || !plan.differences.empty())) {
    plan.question = "Restart this member without the cluster's lock? Make sure that no other member is restarting.";
  } else if (plan.restarts && !plan.is_down()) {
    append(plan.findings, check_restart(view.survey, plan.member_id()));
    if (voters <= 2) plan.question = "Restart it now?";
  }
}

// Notices about the shared config were shown when this node last took it. `config explain` shows them all.
void drop_repeated_notices(ChangePlan& plan, const cluster::MemberHealth* own) {
  const auto is_shared = [](const Notice& notice) {
    const auto& source = notice.origin.source;
    return source == layers::stored_source || source == layers::kubeadm_source || source.ends_with(node::former_source);
  };
  auto& notices = plan.diagnostics.notices;
  if (first_where(notices, is_shared) == nullptr) return;
  auto before = plan.view.node;
  before.state.stored_config = plan.view.saved_config;
  Diagnostics told;
  render::render(saved_inputs(before, {}, own).inputs, before.facts, told);
  std::erase_if(notices, [&](const Notice& notice) {
    return is_shared(notice) &&
           first_where(told.notices, [&](const Notice& old) { return old.what == notice.what; }) != nullptr;
  });
}

// Drops each old flag whose removal leaves fewer problems.
member::Spec render_what_fits(render::Inputs inputs, const NodeView& node) {
  inputs.allow_unknown_flags = false;
  Diagnostics found;
  auto best = render::render(inputs, node.facts, found);
  for (const auto& flag : node.require_member().settings().flags) {
    if (found.problems.empty()) break;
    auto without = inputs;
    for (auto& each : without.clusters) flags::forget_flag(each.etcd, flag.first);
    for (auto& each : without.nodes) flags::forget_flag(each.etcd, flag.first);
    Diagnostics left;
    auto plan = render::render(without, node.facts, left);
    if (left.problems.size() >= found.problems.size()) continue;
    inputs = std::move(without);
    found = std::move(left);
    best = std::move(plan);
  }
  // A rejected flag that a patch adds is still in the member, and has to be removed from it.
  supervisor::FlagChanges unfit;
  for (const auto& name : flags::rejected_flags(best.settings, {best.image.release, best.machine, inputs.membership}))
    unfit.emplace_back(name, "");
  return unfit.empty() ? best.member() : node.format->with_flags(best.member(), unfit);
}

}  // namespace

bool is_stranded(const ChangeView& view) {
  const auto& survey = view.survey;
  if (survey.is_confirmed()) return false;
  if (view.node.data.is_open.is_no()) return true;
  // A cluster that denies this node's user may well have given its lock to another node.
  if (survey.failure && survey.failure->cause() == etcd::Cause::denied) return false;
  const bool is_only_voter = !survey.is_guessed() && survey.voters() == 1;
  const bool waits_in_vain = survey.quorum.is_no() && (view.own() == nullptr || !view.own()->status);
  return !has_old_address(view.node) || is_only_voter || waits_in_vain;
}

Findings check_listed(const ChangeView& view) {
  if (!view.survey.is_confirmed() || view.own() != nullptr) return check_live_changes(view.survey.version());
  return {{ProblemId::not_a_member, view.node.require_member().name(), "this node is not in the cluster's member list",
           "run `etcdboot reset --local`, and join again"}};
}

bool ChangePlan::updates_first() const { return view.survey.is_confirmed() && has_old_address(view.node); }

bool ChangePlan::is_carried_by_others() const {
  return view.own() != nullptr && view.own()->votes() && view.survey.voters() > 2 && view.node.installed;
}

ChangePlan render_change(ChangeView view, const UserConfig& user) {
  ChangePlan plan;
  plan.view = std::move(view);
  auto& node = plan.view.node;
  auto& diagnostics = plan.diagnostics = user.diagnostics;
  if (plan.view.is_alone) diagnostics.note({}, "working from this node's saved copy of the config, with no lock");
  const bool is_adopting = !node.state.layer;
  if (is_adopting) {
    const auto adopted = adopt_if_unknown(node, diagnostics);
    diagnostics.note(
        {}, "adopting a " + plan.old().definition() + " that etcdboot has no record of; " +
                (adopted.empty() ? "it has no hand edits"
                                 : "its hand edits are kept as this node's layer: " + text::join(adopted, ", ")));
  } else if (node.is_overwritten()) {
    diagnostics.note({}, "kubeadm has written the " + plan.old().definition() + "; this puts etcdboot's flags back");
  } else if (node.is_edited()) {
    diagnostics.warn({},
                     fmt::format("the {} was changed outside etcdboot; what the config does not say is dropped, and "
                                 "the old file is kept in {}",
                                 plan.old().definition(), node::backups_dir));
  }
  // A list that only the disk gave says nothing of the peer URL, or of who the others are.
  const auto* own = plan.view.survey.find_told(plan.view.listed_id);
  auto saved = saved_inputs(node, with_move_off_loopback(user, plan.old(), diagnostics), own,
                            plan.view.follows_host ? LostAddress::detect_anew : LostAddress::refuse, plan.view.trust);
  const bool keeps_release = plan.view.is_alone && lags_stored_release(node, saved.inputs);
  if (keeps_release) render::pin_image(saved.inputs, plan.old().image());
  plan.rendered = render_after(saved.inputs, node.facts, diagnostics);
  if (const auto& kept = saved.next.kept_image; !kept.image.empty() && kept.image != node.state.kept_image.image) {
    diagnostics.note({}, "keeping kubeadm's " + kept.image + ", which is newer than the config's " + kept.instead_of +
                             ", until the config names another image");
  }
  plan.next = std::move(saved.next);
  plan.next.lags_stored_config = keeps_release;
  if (!plan.view.is_alone) plan.next.failed_attempt = {};
  const bool is_config_new = node.state.lags_stored_config ||
                             with_backup_of(node.state.stored_config, "") != with_backup_of(plan.view.saved_config, "");
  if (user.is_blank() && !plan.view.follows_host && is_config_new) plan.rollout = plan.view.upload;
  layers::warn_of_unstored_backup(node.state, user, diagnostics);
  if (!is_adopting) drop_repeated_notices(plan, own);
  if (user.has_cluster_file() && (is_adopting || plan.next.layer != node.state.layer))
    diagnostics.note(
        {},
        "the ClusterConfiguration is one more layer for this node alone; `etcdboot config upload` changes it for all");
  if (own != nullptr) layers::note_membership(plan.next, plan.view.survey, own->member.id);
  plan.listed_urls = own != nullptr ? own->member.peer_urls : plan.old().peer_urls();
  if (plan.view.follows_host) plan.listed_urls = plan.rendered.member().peer_urls();
  return plan;
}

void add_trust(ChangePlan& plan, const pki::Bundle& on_disk, const UserConfig& user) {
  const auto& view = plan.view;
  plan.trusting =
      certs::with_trust(on_disk, view.trust, view.node.spares, view.answers, plan.rendered.needs, view.node.now);
  plan.restart_due = std::max(view.node.restart_due, certs::restart_for(on_disk, plan.trusting));
  const bool is_due = plan.restart_due != node::RestartDue::none || lacks_list(plan.old(), view.trust);
  if (!plan.rollout.empty() || !user.is_blank() || view.follows_host || view.is_alone) return;
  if (is_due || view.node.is_overwritten()) plan.rollout = is_due ? view.trust.id() : cluster::after_kubeadm;
}

Findings decide_change(ChangePlan& plan, const net::Names& names, const DataView& new_data) {
  const auto& node = plan.view.node;
  const auto& next = plan.rendered.member();
  const auto stays = names.same_peers(plan.listed_urls, next.peer_urls());
  plan.moves = stays.is_no();
  plan.restarts = plan.view.must_restart || plan.restart_due != node::RestartDue::none || !node.installed ||
                  plan.is_down() || !node.format->runs_alike(plan.old(), next);
  plan.differences = list_differences(*node.format, plan.old(), plan.rendered);
  if (plan.moves) {
    plan.differences.push_back(
        {"member", "peer URL", net::comma_list(plan.listed_urls), net::comma_list(next.peer_urls())});
  }
  // The list may have the member under a name, such as its SRV target.
  for (const auto& url : plan.moves ? net::Urls() : plan.listed_urls)
    add_once(plan.rendered.needs.peer_sans, render::as_san(url.host));
  if (plan.changes_member()) decide_restart(plan, new_data);

  auto findings = check_same_data(plan.old(), node.data, new_data);
  if (plan.moves) append(findings, check_can_move(plan.view.survey, plan.member_id()));
  append(findings, check_list_is_read(next, plan.rendered.image.release, plan.view.trust));
  if (stays.is_unknown() && !net::same_urls(plan.old().peer_urls(), next.peer_urls())) {
    findings.push_back({ProblemId::dns, Severity::guard, next.name(),
                        "cannot tell whether the member's peer URL changes: " + stays.cause(),
                        "run the command again when DNS answers"});
  } else if (stays.is_unknown()) {
    findings.push_back({ProblemId::dns, Severity::warning, next.name(),
                        "cannot tell whether the listed peer URL is this node's, so it stays: " + stays.cause()});
  }
  return findings;
}

Findings decide_version(ChangePlan& plan) {
  const auto& survey = plan.view.survey;
  if (plan.restarts && !plan.is_down() && survey.is_downgrading && !survey.downgrade_target())
    return describe_downgrade(survey);
  const auto step = version_step(plan);
  if (!step) return plan.is_down() ? check_runs_data(plan.rendered.image.release, plan.view.data_versions) : Findings();
  auto verdict = judge_step(survey, *step);
  if (verdict.needs_downgrade && plan.view.is_alone) {
    return {{ProblemId::version_skew, step->wanted.str(),
             "going back to etcd " + step->wanted.str() + " takes etcd's downgrade, and so the cluster's lock",
             "leave out --local"}};
  }
  if (verdict.needs_downgrade) plan.lowers_to = step->wanted;
  const auto target = survey.downgrade_target();
  plan.cancels_downgrade = !plan.view.is_alone && target && step->running && step->running->minor == target->minor &&
                           step->wanted.minor > target->minor;
  return std::move(verdict.findings);
}

std::string fallback_member(const ChangePlan& plan) {
  const auto& next = plan.rendered.member();
  // A binary that was replaced in place is gone, and the old flags must fit the new one.
  const bool is_replaced = plan.old().has_same_program(next) && plan.old().image() != next.image();
  const auto step = version_step(plan);
  const bool keeps_image = (step && may_end_upgrade(plan.view.survey, *step)) || is_replaced;
  const bool keeps_place = !plan.old().has_same_data(next);
  if (!keeps_image && !keeps_place) return "";
  auto before = plan.view.node;
  before.state.stored_config = plan.view.saved_config;
  auto inputs = saved_inputs(before, {}, plan.view.own()).inputs;
  render::pin_image(inputs, keeps_image ? next.image() : plan.old().image());
  auto& pinned = inputs.nodes.back().etcd;
  if (keeps_image && plan.rendered.image.release) pinned.version.value = plan.rendered.image.release->str();
  if (keeps_place) pin_data(pinned, next);
  if (keeps_image) render::pin_image_over_patches(inputs, next.image());
  const auto fallback = render_what_fits(std::move(inputs), before);
  return fallback.has_same_data(next) ? fallback.text() : "";
}

}  // namespace etcdboot::phases
