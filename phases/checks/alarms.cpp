#include "phases/checks/alarms.hpp"

#include "phases/checks/cluster.hpp"

namespace etcdboot::phases {

bool is_stale(const etcd::Alarm& alarm, const cluster::Survey& survey) {
  return survey.is_confirmed() && alarm.member_id != 0 && survey.find(alarm.member_id) == nullptr;
}

Finding describe_alarm(const etcd::Alarm& alarm, const cluster::Survey& survey) {
  const auto finding = [&](const std::string& what, const std::string& fix, const ShellCommand& command = {}) {
    return Finding{ProblemId::alarm, alarm.name(), "the alarm " + alarm.name() + " blocks all writes" + what, fix,
                   command};
  };
  const auto removal = member_remove_command(alarm.member_id);
  const auto remove = "run " + removal.in_backticks() + ", which clears the alarm";
  if (is_stale(alarm, survey)) return finding(", though its member is gone", remove, removal);
  if (alarm.type == etcd::Alarm::no_space) return finding("", "run `etcdboot defrag`", "etcdboot defrag");
  const auto* named = survey.find(alarm.member_id);
  if (named != nullptr && survey.voters(alarm.member_id) > 0) {
    return finding(": the data of " + named->member.label() + " differs from the others'",
                   remove + "; then run `etcdboot reset --local` on that node, and join it again", removal);
  }
  return finding(named != nullptr ? ", and names the only voter" : ", and etcd cannot tell whose data is wrong",
                 std::string(survey.members.size() > 1 ? "run `etcdboot reset --local` on all other nodes, and " : "") +
                     "run `etcdboot snapshot restore FILE` with a snapshot from before the alarm");
}

Findings check_alarms_end(const cluster::Survey& survey, etcd::Id replaced) {
  Findings findings;
  for (const auto& alarm : survey.alarms) {
    // Removing a full member does not help, as the other members hold as much data.
    const bool is_cleared = replaced != 0 && alarm.member_id == replaced && alarm.type != etcd::Alarm::no_space;
    if (is_cleared || is_stale(alarm, survey)) continue;
    const auto found = describe_alarm(alarm, survey);
    add_once(findings, {ProblemId::cluster_health, found.subject, found.message, "on a member, " + found.fix});
  }
  return findings;
}

Findings check_not_corrupt(const std::vector<etcd::Alarm>& alarms, etcd::Id own, const std::string& subject) {
  const auto may_be_own = [&](const etcd::Alarm& alarm) {
    return alarm.type != etcd::Alarm::no_space && (own == 0 || alarm.member_id == 0 || alarm.member_id == own);
  };
  if (first_where(alarms, may_be_own) == nullptr) return {};
  return {{ProblemId::alarm, Severity::warning, subject,
           subject + " carries a CORRUPT alarm, so its data may be the data that is wrong; the alarm will be cleared. "
                     "A snapshot from before the alarm is safer"}};
}

}  // namespace etcdboot::phases
