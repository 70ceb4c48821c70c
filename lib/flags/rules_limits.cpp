// Numbers and times that parse, but that etcd exits on, spins with, or serves nothing with.
#include <fmt/core.h>

#include <limits>

#include "lib/flags/rules.hpp"
#include "lib/text/units.hpp"

namespace etcdboot::flags {
namespace {

// etcd turns its unsigned counts into signed ones.
constexpr auto most_signed = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t most_in_32_bits = 4'294'967'295;
// A timer that is shorter than this keeps a core busy.
constexpr auto shortest_interval = 1ms;

void check_range(const Rules& rules, ProblemId rule, const std::string& flag, std::int64_t least, std::int64_t most,
                 const char* otherwise) {
  const auto name = rules.translated(flag);
  const auto value = rules.settings.get(name);
  const auto number = text::parse_go_signed(value);
  if (number ? *number < least || *number > most : text::parse_go_unsigned(value).has_value()) {
    rules.refuse(rule, {name}, fmt::format("{} is out of range: {}", rules.shown(name), otherwise),
                 fmt::format("write {} to {}, or remove it", least, most));
  }
}

void check_counts(const Rules& rules) {
  check_range(rules, ProblemId::rule_p2, "max-concurrent-streams", 0, most_in_32_bits, "etcd exits on it");
  // A member publishes its name and URLs as a request, and is never ready if that does not fit.
  check_range(rules, ProblemId::rule_policy, "max-request-bytes", 1024, most_in_32_bits / 4,
              "etcd would refuse its own requests");
  check_range(rules, ProblemId::rule_policy, "max-txn-ops", 1, most_signed, "etcd would refuse every transaction");
  check_range(rules, ProblemId::rule_policy, "compaction-batch-limit", 0, most_signed, "a compaction would never end");
  for (const auto* flag : {"max-wals", "max-snapshots"})
    check_range(rules, ProblemId::rule_policy, flag, 0, most_signed, "etcd would fail when it purges old files");
  const bool joins = rules.context.membership.stage == Stage::join;
  check_range(rules, ProblemId::rule_v10, "max-learners", joins ? 1 : 0, most_signed,
              joins ? "a member joins as a learner, and etcd exits on more learners than that" : "etcd exits on it");
  if (rules.settings.is_on(rules.translated("enable-distributed-tracing")))
    check_range(rules, ProblemId::rule_v10, "distributed-tracing-sampling-rate", 0, 1'000'000, "etcd exits on it");
}

// etcd maps the quota and a tenth more into memory. Where that sum overflows, it maps no more than it needs.
void check_quota(const Rules& rules) {
  const std::string name = "quota-backend-bytes";
  constexpr std::int64_t most_mappable = 70'000'000'000'000;
  const auto quota = text::parse_go_signed(rules.settings.get(name)).value_or(0);
  constexpr std::int64_t empty_database = 32'768;
  if (quota <= 0 || (quota > empty_database && quota <= most_mappable) || quota > most_signed - quota / 10) return;
  const auto* reason =
      quota > most_mappable ? "more than etcd can map into memory" : "less than an empty database needs";
  rules.refuse(ProblemId::rule_policy, {name}, fmt::format("{} is out of range: it is {}", rules.shown(name), reason),
               "write bytes, such as 8589934592 for 8 GiB, or -1 for no quota");
}

// For each flag in the loop, 0 means the default or never.
void check_intervals(const Rules& rules) {
  for (const auto* flag :
       {"backend-batch-interval", "corrupt-check-time", "downgrade-check-time", "compaction-sleep-interval"}) {
    const auto name = rules.translated(flag);
    const auto time = text::parse_duration(rules.settings.get(name)).value_or(0s);
    const bool is_only_a_pause = name.ends_with("sleep-interval");
    if (time == 0s || time >= (is_only_a_pause ? 1ns : shortest_interval)) continue;
    rules.refuse(ProblemId::rule_policy, {name},
                 rules.shown(name) + " is too short: etcd would panic, or keep a core busy",
                 "write 1ms or more, or remove it");
  }
  const auto name = rules.translated("compact-hash-check-time");
  if (const auto time = text::parse_duration(rules.settings.get(name)); time && *time <= 0s)
    rules.refuse(ProblemId::rule_v10, {name}, rules.shown(name) + " is too short",
                 "write a time above 0, or remove it");
}

void check_retention(const Rules& rules) {
  const std::string name = "auto-compaction-retention";
  const auto value = rules.settings.get(name, "0");
  const auto count = text::parse_unsigned(value);
  const auto time = text::parse_duration(value);
  if (count ? *count > static_cast<std::uint64_t>(most_signed) : !time || *time < 0s) {
    return rules.refuse(ProblemId::rule_v6, {name}, rules.shown(name) + " is neither a count nor a duration",
                        "write a whole number, or a time with s, m or h; there is no unit for days");
  }
  if (rules.settings.get("auto-compaction-mode") == "revision") return;
  // A bare number is hours, which etcd turns into nanoseconds.
  constexpr auto most_hours = static_cast<std::uint64_t>(Duration::max() / 1h);
  if (count ? *count > most_hours : *time > 0s && *time < shortest_interval) {
    rules.refuse(ProblemId::rule_policy, {name},
                 rules.shown(name) + " is no period that etcd can keep: it would panic, or compact at the wrong time",
                 "write a time such as 1h; for a number of revisions, set auto-compaction-mode=revision");
  }
}

}  // namespace

void check_limits(const Rules& rules) {
  check_counts(rules);
  check_quota(rules);
  check_intervals(rules);
  check_retention(rules);
}

}  // namespace etcdboot::flags
