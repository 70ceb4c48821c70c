#include "phases/maintain/metrics.hpp"

#include <fmt/core.h>

#include "lib/pki/validity.hpp"
#include "phases/checks/room.hpp"
#include "phases/status/check_standing.hpp"

namespace etcdboot::phases {
namespace {

class MetricsPage {
 public:
  /// Each value of a label is a word of ours, and needs no escaping.
  void add(const std::string& name, const char* help, std::int64_t value, const std::string& labels = "") {
    if (std::exchange(last_name_, name) != name)
      text += fmt::format("# HELP etcdboot_{0} {1}\n# TYPE etcdboot_{0} gauge\n", name, help);
    text += fmt::format("etcdboot_{}{} {}\n", name, labels.empty() ? "" : "{" + labels + "}", value);
  }

  std::string text;

 private:
  std::string last_name_;
};

void add_health(MetricsPage& page, const NodeView& node, const cluster::Survey& survey) {
  const auto is_up = [](const cluster::MemberHealth& each) {
    return each.presence >= cluster::Presence::alive || each.denies_access;
  };
  const auto* own = survey.find(node.identity.member_id);
  page.add("member_up", "Whether this node's member answers.", own != nullptr && is_up(*own) ? 1 : 0);
  page.add("quorum", "Whether this node finds that the cluster has quorum.", survey.quorum.is_yes() ? 1 : 0);
  if (!survey.is_guessed()) {
    page.add("voters_down", "How many voters do not answer this node.",
             std::ranges::count_if(survey.members, [&](const auto& each) { return each.is_voter() && !is_up(each); }));
  }
  for (const std::string name : {"NOSPACE", "CORRUPT"}) {
    page.add("alarm", "Whether this alarm of etcd is raised, and so blocks all writes.",
             std::ranges::count(survey.alarms, name, &etcd::Alarm::name) != 0 ? 1 : 0,
             fmt::format(R"(name="{}")", name));
  }
  const auto quota = quota_of(node.require_member());
  if (own == nullptr || !own->status || !quota) return;
  page.add("database_bytes", "The size of this member's database.",
           static_cast<std::int64_t>(own->status->database_size));
  page.add("quota_bytes", "The size at which this member takes no more writes.", static_cast<std::int64_t>(*quota));
}

void add_findings(MetricsPage& page, const PassOutcome& outcome) {
  // A pass meets these as the failure of a task.
  std::vector ids{ProblemId::two_clusters, ProblemId::superseded,   ProblemId::old_member,
                  ProblemId::data_covered, ProblemId::not_a_member, ProblemId::config_replayed};
  ids.insert(ids.begin(), standing_ids.begin(), standing_ids.end());
  auto findings = outcome.standing;
  append(findings, outcome.failures);
  for (const auto id : ids) {
    page.add("finding", "Whether this finding of status and doctor stands.",
             std::ranges::count(findings, id, &Finding::id) != 0 ? 1 : 0, fmt::format(R"(id="{}")", name_of(id)));
  }
}

}  // namespace

std::string metrics_page(const NodeView& node, const node::Upkeep& upkeep, const PassOutcome& outcome) {
  MetricsPage page;
  page.add("last_run_timestamp_seconds", "When the last pass of maintain ended.", node.now);
  add_health(page, node, outcome.survey);
  for (const auto& task : outcome.tasks) {
    // An alert on `backup` covers all work on the store.
    const bool has_failed = std::ranges::any_of(outcome.failures, [&](const Finding& each) {
      return each.subject == task || (each.subject == "prune" && task == "backup");
    });
    page.add("task_failed", "Whether this task has failed, and not succeeded since.", has_failed ? 1 : 0,
             fmt::format(R"(task="{}")", task));
  }
  if (const auto& last = upkeep.last_failure; last.time != 0) {
    page.add("last_failure_timestamp_seconds", "When a part of a pass last failed, and the id of its error.", last.time,
             fmt::format(R"(task="{}",id="{}")", last.task, text::cut(last.id, "-").before));
  }

  if (upkeep.backup_period != 0) {
    page.add("backup_period_seconds", "How often a snapshot is due.", static_cast<std::int64_t>(upkeep.backup_period));
    page.add("backup_timestamp_seconds", "The date of the cluster's newest snapshot, or 0.", outcome.newest_backup);
  }
  if (upkeep.saved_revision != 0 || upkeep.behind_since != 0) {
    page.add("backup_revision", "The last revision that can be restored from the store.",
             static_cast<std::int64_t>(upkeep.saved_revision));
    page.add("backup_behind_seconds", "For how long passes have left the store without the latest changes.",
             upkeep.behind_since == 0 ? 0 : std::max<std::time_t>(node.now - upkeep.behind_since, 1));
  }
  for (const auto& each : pki::roles) {
    if (const auto validity = pki::validity_of(node.certificates, each.role))
      page.add("certificate_end_timestamp_seconds", "When the certificate expires.", validity->expires,
               fmt::format(R"(name="{}")", each.name));
  }
  for (const std::string state : config_states) {
    page.add("config_state", "How this member stands to the stored config.", state == name_of(outcome.config) ? 1 : 0,
             fmt::format(R"(state="{}")", state));
  }
  add_findings(page, outcome);
  return page.text;
}

}  // namespace etcdboot::phases
