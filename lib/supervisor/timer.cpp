#include "lib/supervisor/timer.hpp"

#include <fmt/core.h>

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
      {"Service", "EnvironmentFile", std::string("-") + Timer::environment_file},
      {"Service", "ExecStart", unit::write_command(schedule.command)},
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
      {"Timer", "OnUnitInactiveSec", fmt::format("{}s", schedule.pause / 1s)},
      {"Timer", "AccuracySec", "1s"},
      {"Install", "WantedBy", "timers.target"},
  });
}

}  // namespace

Findings Timer::check() const {
  if (systemctl_.files.is_rooted() || systemctl_.is_booted()) return {};
  return {{ProblemId::service_systemd, Severity::guard, "systemd",
           "this host was not booted with systemd, which the timer needs",
           "have cron run `etcdboot maintain` every minute"}};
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

bool Timer::exists() const {
  const auto& files = systemctl_.files;
  return files.exists(service_file) || files.exists(timer_file) || files.is_link(timer_link);
}

Strings Timer::variable_names() const {
  Strings names;
  for (const auto& variable : unit::read_environment(systemctl_.files.read(environment_file).value_or("")))
    names.push_back(variable.first);
  return names;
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
