#include "phases/keys/plan.hpp"

#include <fmt/core.h>

#include "lib/etcd/key_patterns.hpp"

namespace etcdboot::phases {
namespace {

constexpr std::string_view own_keys = "/etcdboot/";
constexpr std::string_view kubernetes_keys = "/registry/";
constexpr std::size_t most_lines = 20;

// Each key by itself if they are few; else by their folders, as deep as few lines allow.
Strings describe_puts(const std::vector<KeysPlan::Put>& puts, bool of_present_keys) {
  std::map<std::string_view, std::uint64_t> groups;
  for (const std::size_t depth : {0, 8, 4, 3, 2, 1}) {
    groups.clear();
    for (const auto& put : puts) {
      if ((put.revision != 0) == of_present_keys) ++groups[depth == 0 ? put.key : etcd::group_of(put.key, 0, depth)];
    }
    if (groups.size() <= most_lines) break;
  }
  const auto* verb = of_present_keys ? "to overwrite" : "to put back";
  Strings lines;
  for (const auto& [group, count] : groups) {
    if (lines.size() == most_lines) {
      lines.push_back(fmt::format("{}: {} more keys or folders", verb, groups.size() - most_lines));
      break;
    }
    lines.push_back(
        fmt::format("{}: {}{}", verb, group.ends_with('/') ? count_keys(count) + " in " : "", text::printable(group)));
  }
  return lines;
}

}  // namespace

std::string count_keys(std::uint64_t count) { return fmt::format("{} {}", count, count == 1 ? "key" : "keys"); }

KeysPlan plan_key_restore(const KeyStates& past, const KeyStates& present, const backup::Moment& moment,
                          bool overwrites) {
  KeysPlan plan;
  auto& counts = plan.counts;
  for (const auto& [key, then] : past) {
    const auto found = present.find(key);
    const auto now = found != present.end() ? found->second : KeyState();
    auto& count = key.starts_with(own_keys)               ? counts.own
                  : now.value_digest == then.value_digest ? counts.unchanged
                  : then.is_leased || now.is_leased       ? counts.leased
                  : now.revision == 0                     ? counts.restored
                  : overwrites                            ? counts.overwritten
                                                          : counts.changed;
    ++count;
    if (&count == &counts.restored || &count == &counts.overwritten) plan.puts.push_back({key, now.revision});
  }
  std::ranges::stable_sort(plan.puts, {}, [&](const KeysPlan::Put& put) { return past.at(put.key).created; });

  plan.lines = describe_puts(plan.puts, false);
  append(plan.lines, describe_puts(plan.puts, true));
  for (const auto& [count, why] : {std::pair{counts.changed, "with another value now, which --overwrite would replace"},
                                   {counts.leased, "on a lease"},
                                   {counts.own, "of etcdboot's own"}}) {
    if (count != 0) plan.lines.push_back(fmt::format("left out: {} {}", count_keys(count), why));
  }
  if (past.empty()) {
    plan.findings.push_back(
        {ProblemId::no_keys, std::to_string(moment.revision), "there was no such key at " + moment.str(),
         "`etcdboot keys changes --deletes` shows which revision has deleted what; pass one before that"});
  }
  if (plan.puts.empty()) return plan;
  if (std::ranges::any_of(plan.puts, [](const KeysPlan::Put& put) { return put.key.starts_with(kubernetes_keys); })) {
    plan.lines.emplace_back(
        "kube-controller-manager should be stopped on every node until the keys are back: it remembers deleted owners, "
        "and may delete what they own again");
  }
  const auto work = fmt::format("back {}{} from revision {}", count_keys(counts.restored),
                                counts.overwritten == 0 ? "" : " and overwrite " + std::to_string(counts.overwritten),
                                moment.revision);
  plan.add(OnlyStep::run, "put " + work);
  plan.question = "Put " + work + "?";
  return plan;
}

}  // namespace etcdboot::phases
