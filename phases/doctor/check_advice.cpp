#include "phases/doctor/check_advice.hpp"

#include <map>

#include "phases/checks/alarms.hpp"

namespace etcdboot::phases {
namespace {

bool runs_any(const ShellCommand& command, std::initializer_list<const char*> starts) {
  return std::ranges::any_of(starts, [&](const char* start) { return command.runs(start); });
}

bool has_alarm(const cluster::Survey& survey) {
  return std::ranges::any_of(survey.alarms, [&](const etcd::Alarm& each) { return !is_stale(each, survey); });
}

// What must be repaired before the command can work, or "".
std::string obstacle_to(const ShellCommand& command, const cluster::Survey& survey, const Obstacles& obstacles) {
  if (command.runs(restore_latest) && !obstacles.of_store.empty()) return obstacles.of_store;
  // A dry run of these reads a whole database, or downloads it.
  if (runs_any(command, {"etcdboot recover", "etcdboot snapshot restore"}))
    return obstacles.of_host.empty() ? "" : obstacles.of_host.front().message;
  // A pass fails for any of its tasks, and does the others all the same.
  if (!command.runs("etcdboot") || runs_any(command, {"etcdboot maintain", "etcdboot env"})) return "";
  const auto& words = command.first_words();
  // A dry run takes no lock.
  if (runs_any(command, {"etcdboot apply", "etcdboot init"}) && !contains(words, "--local") && has_alarm(survey))
    return "under an alarm nobody can take the cluster's lock";
  if (words.front() != "etcdboot") return "";
  const auto refusals = obstacles.rehearse({words.begin() + 1, words.end()});
  if (refusals.empty()) return "";
  return refusals.front().str() + (refusals.front().fix.empty() ? "" : "; " + refusals.front().fix);
}

ShellCommand from_another_host(const ShellCommand& command, const ClusterTarget& target) {
  if (!runs_any(command, {"etcdboot defrag", "etcdboot member remove", "etcdboot rollout", "etcdboot snapshot save"}))
    return {};
  if (target.is_other_tools && runs_any(command, {"etcdboot defrag", "etcdboot snapshot save"})) return command;
  if (target.is_other_tools) return {};
  auto named = command.with("--endpoints").with(net::comma_list(target.endpoints));
  for (const auto& [flag, path] : {std::pair{"--cert-dir", target.cert_dir},
                                   {"--cacert", target.paths.authority},
                                   {"--cert", target.paths.certificate},
                                   {"--key", target.paths.key}}) {
    if (!path.empty()) named = named.with(flag).with(path);
  }
  return named;
}

}  // namespace

Findings with_working_commands(Findings findings, const cluster::Survey& survey, const Obstacles& obstacles,
                               const ClusterTarget& target) {
  std::map<std::string, std::string> known;
  const auto obstacle = [&](const ShellCommand& command) {
    if (!known.contains(command.str())) known[command.str()] = obstacle_to(command, survey, obstacles);
    return known[command.str()];
  };
  const ShellCommand start_as_it_is = "etcdboot apply --local";
  for (auto& each : findings) {
    if (!target.endpoints.empty() && !each.command.empty()) {
      const auto command = std::exchange(each.command, from_another_host(each.command, target));
      if (each.command.empty()) each.fix += "; on a member, run " + command.in_backticks();
    }
    if (each.command.runs(restore_latest) && obstacles.must_open_a_snapshot) {
      each.fix += "; " + each.command.in_backticks() + " opens a snapshot to choose one, and may then need --history";
      each.command = {};
    }
    // An apply first finishes or undoes what was cut short, which a dry run cannot.
    if (each.command.empty() || each.id == ProblemId::unfinished || obstacle(each.command).empty()) continue;
    if (each.id == ProblemId::member_down && obstacles.can_start_as_it_is && obstacle(start_as_it_is).empty()) {
      each.fix = "start it as it was last rendered";
      each.command = start_as_it_is;
    } else {
      each.fix += "; " + each.command.in_backticks() + " cannot do that yet: " + obstacle(each.command);
      each.command = {};
    }
  }
  return findings;
}

bool advises_to_destroy(const Finding& finding) {
  return runs_any(finding.command, {"etcdboot member remove", "etcdboot join", "etcdboot recover",
                                    "etcdboot snapshot restore", "etcdboot reset"});
}

}  // namespace etcdboot::phases
