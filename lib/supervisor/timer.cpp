#include "lib/supervisor/timer.hpp"

#include <fmt/core.h>

#include "lib/doc/decode.hpp"
#include "lib/text/path.hpp"
#include "lib/unit/syntax.hpp"

namespace etcdboot::supervisor {
namespace {

constexpr const char* service_file = "/etc/systemd/system/etcdboot-maintain.service";
constexpr const char* timer_file = "/etc/systemd/system/etcdboot-maintain.timer";
constexpr const char* timer_link = "/etc/systemd/system/timers.target.wants/etcdboot-maintain.timer";

std::string service_text(const Timer::Schedule& schedule) {
  return unit::write_directives({
      {"Unit", "Description", "One pass of etcd's upkeep"},
      {"Unit", "After", "network-online.target"},
      {"Unit", "StartLimitIntervalSec", "0"},
      {"Service", "Type", "oneshot"},
      // Naming a user sets HOME, where AWS's credentials lie.
      {"Service", "User", "root"},
      {"Service", "ExecStart", unit::write_command(schedule.command())},
      // A pass that is told to stop rolls back first, and needs its programs for that.
      {"Service", "KillMode", "mixed"},
      {"Service", "TimeoutStopSec", "5min"},
      // These keep systemd's own two lines for each quiet pass out of the journal.
      {"Service", "SyslogLevel", "notice"},
      {"Service", "LogLevelMax", "notice"},
  });
}

std::string timer_text(const Timer::Schedule& schedule) {
  return unit::write_directives({
      {"Unit", "Description", "etcd's upkeep"},
      {"Timer", "OnActiveSec", "1s"},
      {"Timer", "OnUnitInactiveSec", fmt::format("{}s", schedule.options.pause / 1s)},
      {"Timer", "AccuracySec", "1s"},
      {"Install", "WantedBy", "timers.target"},
  });
}

std::string value_in(const host::Files& files, const char* file, std::string_view key) {
  const auto directives = unit::read_directives(files.read(file).value_or(""));
  const auto found = std::ranges::find(directives, key, &unit::Directive::key);
  return found != directives.end() ? found->value : "";
}

}  // namespace

Strings Timer::Schedule::command() const {
  Strings words{program, "maintain", "--stay"};
  if (options.applies) words.emplace_back("--apply");
  if (!options.metrics_file.empty()) words.push_back("--metrics-file=" + options.metrics_file);
  if (!options.timeout.empty()) words.push_back("--timeout=" + options.timeout);
  return words;
}

Findings Timer::check() const {
  if (systemctl_.files.is_rooted() || systemctl_.is_booted()) return {};
  return {{ProblemId::service_systemd, Severity::guard, "systemd",
           "this host was not booted with systemd, which the timer needs"}};
}

bool Timer::runs(const Schedule& schedule) {
  const auto& files = systemctl_.files;
  if (files.read(service_file) != service_text(schedule) || files.read(timer_file) != timer_text(schedule) ||
      !files.is_link(timer_link))
    return false;
  if (!systemctl_.is_booted()) return true;
  const auto timer = systemctl_.status(name);
  return !timer.is_at_rest && !timer.needs_reload && !systemctl_.status(path::base_name(service_file)).needs_reload;
}

bool Timer::is_running() { return exists() && systemctl_.is_booted() && !systemctl_.status(name).is_at_rest; }

bool Timer::exists() const {
  const auto& files = systemctl_.files;
  return files.exists(service_file) || files.exists(timer_file) || files.is_link(timer_link);
}

std::optional<Timer::Schedule> Timer::installed() const {
  const auto words = unit::read_command(value_in(systemctl_.files, service_file, "ExecStart"));
  if (words.empty()) return std::nullopt;
  Schedule schedule{words.front(), {}};
  auto& options = schedule.options;
  for (const auto& word : words) {
    const auto flag = text::cut(word, "=");
    if (word == "--apply") options.applies = true;
    if (flag.before == "--metrics-file") options.metrics_file = flag.after;
    if (flag.before == "--timeout") options.timeout = flag.after;
  }
  options.pause =
      text::parse_duration(value_in(systemctl_.files, timer_file, "OnUnitInactiveSec")).value_or(options.pause);
  return schedule;
}

bool Timer::is_masked() const { return systemctl_.files.is_link(timer_file) || systemctl_.files.is_link(service_file); }

unit::Environment Timer::environment() const {
  return unit::read_environment(
      doc::decode_text(systemctl_.files.read(environment_file).value_or(""), environment_file));
}

void Timer::enable(const Schedule& schedule) {
  const auto& files = systemctl_.files;
  files.write(service_file, service_text(schedule), 0644);
  files.write(timer_file, timer_text(schedule), 0644);
  files.make_folder(path::parent(timer_link), 0755);
  files.link(timer_link, timer_file);
  if (!systemctl_.is_booted()) return;
  systemctl_.tell({"daemon-reload"});
  systemctl_.tell({"restart", name});
}

void Timer::disable() {
  const bool is_booted = systemctl_.is_booted();
  if (is_booted && !systemctl_.status(name).is_at_rest) systemctl_.tell({"stop", name});
  for (const auto* file : {timer_link, timer_file, service_file}) systemctl_.files.remove(file);
  if (!is_booted) return;
  systemctl_.try_tell({"reset-failed", path::base_name(service_file)});
  systemctl_.tell({"daemon-reload"});
}

}  // namespace etcdboot::supervisor
