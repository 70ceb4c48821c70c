#include "phases/status/check_standing.hpp"

#include <fmt/format.h>

#include "phases/checks/host.hpp"
#include "phases/checks/versions.hpp"
#include "phases/rollout/check.hpp"
#include "phases/trust/check_members.hpp"

namespace etcdboot::phases {
namespace {

Finding describe_replaced(const cluster::MemberHealth& health, const cluster::Report& report) {
  const auto name = health.member.label();
  const bool runs_it = health.status && health.status->version == report.replaced_by;
  return {ProblemId::binary_replaced, name,
          fmt::format("the binary of {} was {}, and is now etcd {}, which {}", name, report.program, report.replaced_by,
                      runs_it ? "it runs with flags that were not checked for that" : "it runs from its next start"),
          "run `etcdboot apply` there, which checks the upgrade and makes it safely; or put the old binary back"};
}

}  // namespace

Findings check_standing_of_cluster(const cluster::Survey& survey, const SharedView& shared) {
  auto findings = check_revoked_are_refused(survey, shared);
  append(findings, check_key_is_held(survey, shared));
  append(findings, describe_downgrade(survey));
  for (const auto& health : survey.members) {
    const auto* report = shared.report_of(health.member.id);
    if (report == nullptr) continue;
    if (report->is_overwritten) findings.push_back(describe_overwritten(health.member.label()));
    if (!report->replaced_by.empty()) findings.push_back(describe_replaced(health, *report));
  }
  return findings;
}

Findings check_standing_of_node(const NodeView& node) {
  if (!node.member) return {};
  auto findings = check_clock(node.certificates, node.now);
  for (const auto& key : node.open_keys) {
    findings.push_back({ProblemId::open_key, key.path, "other users of this host can read " + key.path,
                        "close it, as a pass of `etcdboot maintain` does; if one may have read it, replace it",
                        "etcdboot maintain"});
  }
  if (const auto& service = node.state.former.service; node.is_former_unguarded) {
    findings.push_back(
        {ProblemId::unguarded, service,
         "nothing keeps " + service + " from starting, and at boot it would race this node's member for the data",
         "put the guard back", "etcdboot adopt"});
  }
  return findings;
}

Findings describe_data_aside(const std::vector<Leftover>& aside) {
  Findings findings;
  for (const auto& each : aside) {
    findings.push_back({ProblemId::set_aside, each.path,
                        each.path + " holds " + text::format_size(each.size) + " of data that was set aside",
                        "once you no longer need it, run " + ShellCommand("rm -r").with(each.path).in_backticks()});
  }
  return findings;
}

Findings describe_failing_tasks(const node::Upkeep& upkeep) {
  Findings findings;
  for (const auto& [step, failing] : upkeep.failing) {
    // What fails the others is looked at anew, which is better than a pass's memory.
    if (!contains(Strings{"certificates", "upgrade", "compaction", "defrag", "prune"}, failing.task)) continue;
    findings.push_back({ProblemId::task_failing, failing.task,
                        fmt::format("the task {} of maintain failed at {}: {}", failing.task,
                                    text::format_time(failing.time), failing.what),
                        "`etcdboot maintain --force` tries it again now"});
  }
  return findings;
}

Findings with_ignored(Findings findings, const Controls& controls) {
  for (auto& each : findings) {
    if (contains(standing_ids, each.id) && controls.ignores(each.id)) each.severity = Severity::warning;
  }
  return findings;
}

}  // namespace etcdboot::phases
