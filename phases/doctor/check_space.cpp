#include "phases/doctor/check_space.hpp"

#include <fmt/core.h>

#include "phases/checks/alarms.hpp"
#include "phases/checks/cluster.hpp"

namespace etcdboot::phases {
namespace {

constexpr const char* or_compact = "; or delete keys, and drop all history with `etcdboot defrag --compact`";

struct Fill {
  etcd::Id id = 0;
  std::string name;
  std::uint64_t size = 0;
  std::uint64_t in_use = 0;
  std::uint64_t quota = 0;

  std::string larger_quota() const { return fmt::format("quota-backend-bytes={}", 2 * std::max(quota, size)); }
  /// Whether an upload, or the cluster's lock, would raise the alarm.
  bool takes_no_write() const { return size + 100'000 >= quota; }
  bool stays_full() const { return in_use >= quota / 10 * 9; }
};

std::vector<Fill> databases_of(const cluster::Survey& survey, const SpaceView& view) {
  std::vector<Fill> all;
  for (const auto& health : survey.members) {
    const auto quota = view.quotas.find(health.member.id);
    if (!health.status || quota == view.quotas.end() || quota->second == 0) continue;
    all.push_back({health.member.id, health.member.label(), health.status->database_size,
                   health.status->database_in_use, quota->second});
  }
  return all;
}

void advise_defrag(Finding& finding, const cluster::Survey& survey, const SpaceView& view) {
  finding.fix = "free the space that is not in use";
  finding.command = "etcdboot defrag";
  if (view.cramped.empty()) return;
  finding.fix = "first free some space on the disk of " + survey.find(view.cramped.front())->member.label() +
                ", which has no room for the copy that `etcdboot defrag` writes";
  finding.command = {};
}

// Nobody can take the lock or upload, so each node raises its own quota, and the last one clears the alarm.
void advise_while_full(Finding& finding, const cluster::Survey& survey, const SpaceView& view) {
  auto full = databases_of(survey, view);
  std::erase_if(full, [](const Fill& each) { return !each.stays_full(); });
  advise_defrag(finding, survey, view);
  if (full.empty()) return;
  const auto defrag = std::exchange(finding.command, {});
  Strings names;
  for (const auto& each : full) names.push_back(each.name);
  finding.fix = "a defragmentation would free too little, so raise the quota on " + text::join(names, ", ") +
                ", one node at a time, as `etcdboot doctor` there says" + or_compact;
  const auto* own = first_where(full, [&](const Fill& each) { return each.id == view.own; });
  if (own == nullptr || !check_restart(survey, own->id).empty()) return;
  finding.command = ShellCommand("etcdboot apply --local --etcd-arg").with(own->larger_quota());
  if (full.size() == 1 && !survey.alarms.empty()) finding.command = finding.command.then(defrag);
}

void advise_larger_quota(Finding& finding, const cluster::Survey& survey, const Fill& database, const SpaceView& view) {
  const bool is_own = database.id == view.own;
  finding.fix = std::string(is_own ? "raise the quota, and apply it on every node"
                                   : "raise the quota, as `etcdboot doctor` on that node says") +
                or_compact;
  if (!is_own || !check_restart(survey, view.own).empty()) return;
  if (view.sets_own_quota) {
    finding.command = ShellCommand("etcdboot apply --etcd-arg").with(database.larger_quota());
  } else if (view.is_behind) {
    finding.command = "etcdboot apply";  // The stored config may have a larger quota already.
  } else {
    finding.command =
        ShellCommand("etcdboot config upload --etcd-arg").with(database.larger_quota()).then("etcdboot apply");
  }
}

}  // namespace

Findings diagnose_space(const cluster::Survey& survey, const SpaceView& view) {
  const auto* alarm = first_where(survey.alarms, [&](const etcd::Alarm& each) {
    return each.type == etcd::Alarm::no_space && !is_stale(each, survey);
  });
  if (alarm != nullptr) {
    auto finding = describe_alarm(*alarm, survey);
    advise_while_full(finding, survey, view);
    return {finding};
  }
  const auto databases = databases_of(survey, view);
  const bool is_blocked = std::ranges::any_of(databases, &Fill::takes_no_write);
  Findings findings;
  for (const auto& each : databases) {
    if (each.size < each.quota / 5 * 4) continue;
    auto& finding = findings.emplace_back(
        ProblemId::quota_nearly_full, each.size < each.quota - each.quota / 20 ? Severity::warning : Severity::guard,
        each.name,
        fmt::format("the database of {} has {}, {}% of its quota, of which {} is in use; at 100% all writes stop",
                    each.name, text::format_size(each.size), each.size * 100 / each.quota,
                    text::format_size(each.in_use)));
    if (is_blocked) {
      advise_while_full(finding, survey, view);
    } else if (each.in_use < each.quota / 10 * 7) {
      advise_defrag(finding, survey, view);
    } else {
      advise_larger_quota(finding, survey, each, view);
    }
  }
  return findings;
}

}  // namespace etcdboot::phases
