#include "phases/status/status.hpp"

#include "phases/checks/backups.hpp"
#include "phases/checks/histories.hpp"
#include "phases/status/check.hpp"
#include "phases/status/check_standing.hpp"
#include "phases/views/kubeadm_config.hpp"
#include "phases/views/observer.hpp"

namespace etcdboot::phases {
namespace {

// Work that was cut short may have taken the member or its certificates away, and is then the thing to know.
ClusterAccess access_of(const World& world, const NodeView& node, const ClusterTarget& target) {
  try {
    return access_cluster(world, node, target.endpoints);
  } catch (const Error& error) {
    if (!node.journal) throw;
    throw error.followed_by(describe_unfinished(*node.journal).message);
  }
}

// A member list that was only read from the disk is stale, so it is not shown.
cluster::Survey without_guesses(cluster::Survey survey) {
  if (survey.is_guessed()) survey.members.clear();
  return survey;
}

void add_standing(const Findings& findings, const Controls& controls, StatusReport& report) {
  for (const auto& each : with_ignored(findings, controls))
    (each.severity == Severity::warning ? report.warnings : report.problems).push_back(each);
}

void add_what_nodes_report(const World& world, const NodeView& node, etcd::Client& client, const Controls& controls,
                           StatusReport& report) {
  const auto& survey = report.survey;
  const auto shared =
      with_own_report(world, node, survey, observe_shared(client, survey.cluster_id, node.certificates));
  for (const auto& health : survey.members) {
    const auto* told = shared.report_of(health.member.id);
    auto& upkeep = report.upkeep[health.member.id];
    upkeep.config = config_state(told, shared);
    upkeep.trust = trust_state(told, shared.trust);
    upkeep.certificates_expire = told != nullptr ? told->certificates_expire : 0;
    if (told != nullptr) upkeep.version = told->version;
  }
  // The table already shows the states that are only warnings.
  for (const auto& finding : check_config_states(survey, shared)) {
    if (finding.id == ProblemId::config_failed ||
        (finding.severity != Severity::warning && finding.id != ProblemId::config_overwritten))
      report.warnings.push_back(finding);
  }
  append(report.warnings, describe_overrides(survey, shared, shared.values));
  report.key_holders = key_holders(survey, shared);
  add_standing(check_standing_of_cluster(survey, shared), controls, report);
  append(report.warnings, check_stored_trust(shared));
  append(report.warnings, check_same_version(survey, shared));
  append(report.warnings, describe_trust(survey, shared));

  report.backup = shared.backup;
  const auto store =
      observe_own_backups(world, node, shared, survey.cluster_id, {std::min<Duration>(controls.timeout(), 3s), true});
  report.newest_backup = newest_backup(store.newest, node.identity.member_id, survey, shared, report.now);
  report.is_backup_hearsay = store.fault.has_value();
  if (store.fault) world.events.detail(store.fault->what);
  if (shared.backup) append(report.warnings, check_backup_age(*shared.backup, report.newest_backup, report.now));
  append(report.warnings, check_reported_backups(survey, shared));
}

}  // namespace

StatusReport status(const World& world, const ClusterTarget& target, const Controls& controls) {
  auto node = Observer(world, target).node(OnDamage::pass_over);
  const bool is_own = target.endpoints.empty();
  auto covered = is_own ? check_holds_database(world, node) : Findings();
  if (!covered.empty()) node = as_its_process_is(world, node);
  auto access = access_of(world, node, target);
  const auto whole = access.with_versions(access.survey_briefly(controls.timeout()));
  StatusReport report{without_guesses(whole), {}, {}};
  const auto& survey = report.survey;
  report.now = world.clock.now();

  const auto exit_message = is_own ? observe_exit_message(world, node, survey) : "";
  report.problems = std::move(covered);
  append(report.problems, check_one_history(observe_copies(world, is_own ? node : NodeView(), access, whole)));
  append(report.problems, find_problems(is_own ? node : NodeView(), survey, exit_message));
  report.warnings = find_warnings(node, survey, target);
  append(report.warnings, world.api_server.findings());
  if (is_own) {
    add_standing(check_standing_of_node(node), controls, report);
    world.if_possible("", [&] {
      append(report.warnings, describe_failing_tasks(node::load_upkeep(world.files, node.identity)));
      append(report.warnings, describe_data_aside(observe_data_aside(world, node)));
    });
  }
  for (const auto& [id, metrics] : observe_metrics(access.client, survey)) report.upkeep[id].quota = metrics.quota;
  if (!survey.is_confirmed() || !can_check_stored(access.client, target)) return report;

  if (is_own) append(report.warnings, check_kubeadm_config(world, node.state));
  try {
    add_what_nodes_report(world, node, access.client, controls, report);
  } catch (const Error& error) {
    const auto& first = error.problems().front();
    report.warnings.push_back({ProblemId::stored_config, cluster::config_key, first.what, first.fix});
  }
  return report;
}

cluster::Survey survey_members(const World& world, const NodeView& node, const ClusterTarget& target,
                               Duration timeout) {
  auto access = access_of(world, node, target);
  auto survey = without_guesses(access.survey_briefly(timeout));
  if (survey.members.empty())
    throw survey.failure ? Error(*survey.failure) : Error("no member answers", "see `etcdboot status`");
  if (!survey.is_confirmed()) world.events.warn("no quorum has confirmed this list; it is as one member last heard it");
  return survey;
}

etcd::MemberList list_members(const World& world, const ClusterTarget& target, Duration timeout) {
  return survey_members(world, Observer(world, target).node(OnDamage::pass_over), target, timeout).list();
}

}  // namespace etcdboot::phases
