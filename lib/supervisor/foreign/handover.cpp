#include "lib/supervisor/foreign/handover.hpp"

#include <array>

#include "lib/supervisor/foreign/guard.hpp"
#include "lib/supervisor/systemd/unit_user.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::supervisor {
namespace {

constexpr const char* hook_keys = "ExecStartPre ExecStartPost ExecStop ExecStopPost ";
constexpr const char* share_keys =
    "Group SupplementaryGroups CPUAffinity AllowedCPUs CPUWeight IOWeight MemoryMin MemoryLow MemoryHigh MemoryMax ";

std::string priorities_file() { return std::string(unit::file) + ".d/adopted.conf"; }

// The process tells these, as a wrapper such as `ionice` may have set them.
Strings priorities_of(const host::Process& process) {
  Strings lines;
  if (process.nice != 0) lines.push_back("Nice=" + std::to_string(process.nice));
  constexpr std::array classes{"", "realtime", "best-effort", "idle"};
  if (process.io_class == 0 || process.io_class >= classes.size()) return lines;
  lines.push_back(std::string("IOSchedulingClass=") + classes.at(process.io_class));
  lines.push_back("IOSchedulingPriority=" + std::to_string(process.io_level));
  return lines;
}

Strings shares_in(Properties& said) {
  Strings lines;
  for (const auto& key : text::words(share_keys)) {
    if (!contains(Strings{"", "infinity", "[not set]"}, said[key]) && (said[key] != "0" || text::has(key, "CPU")))
      lines.push_back(key + "=" + said[key]);
  }
  if (const auto quota = text::parse_duration(text::replace_all(said["CPUQuotaPerSecUSec"], " ", "")))
    lines.push_back("CPUQuota=" + std::to_string(*quota / 10ms) + "%");
  if (said["Slice"] != "system.slice") lines.push_back("Slice=" + said["Slice"]);
  // Our unit has values of its own for these two, which stay unless the service had more.
  if (said["LimitNOFILESoft"] == "infinity" || text::parse_unsigned(said["LimitNOFILESoft"]).value_or(0) > 65536)
    lines.push_back("LimitNOFILE=" + said["LimitNOFILESoft"]);
  if (text::parse_go_signed(said["OOMScoreAdjust"]).value_or(0) < -997)
    lines.push_back("OOMScoreAdjust=" + said["OOMScoreAdjust"]);
  return lines;
}

}  // namespace

Handover::Handover(const host::Files& files, host::System& system, Clock& clock, net::Transport& transport,
                   Events& events, std::string service)
    : systemctl_(files, system, clock, events),
      transport_(transport),
      service_(std::move(service)),
      theirs_(systemctl_, transport, path::join(path::parent(unit::file), service_)) {}

OtherService Handover::inspect(const host::Process& process) {
  auto said = systemctl_.properties(
      service_, text::words(std::string(hook_keys) + share_keys +
                            "LoadState ActiveState MainPID ExecStart User BoundBy FragmentPath DropInPaths "
                            "EnvironmentFiles CPUQuotaPerSecUSec Slice LimitNOFILESoft OOMScoreAdjust"));
  OtherService service{.exists = said["LoadState"] == "loaded",
                       .is_active = said["ActiveState"] == "active",
                       .main_process = static_cast<int>(text::parse_unsigned(said["MainPID"]).value_or(0)),
                       .command = said["ExecStart"] + " " + said["ExecStartPre"] + " " + said["ExecStop"],
                       .user = process.user == 0      ? ""
                               : said["User"].empty() ? std::to_string(process.user)
                                                      : said["User"],
                       .bound = text::words(said["BoundBy"]),
                       .priorities = priorities_of(process)};
  for (const auto& word :
       text::words(said["FragmentPath"] + " " + said["DropInPaths"] + " " + said["EnvironmentFiles"])) {
    if (word.starts_with('/') && word != guard_file(service_)) service.files.push_back(word);
  }
  for (const auto& key : text::words(hook_keys)) {
    if (!said[key].empty()) service.hooks.emplace_back(key);
  }
  append(service.priorities, shares_in(said));
  return service;
}

void Handover::take(const member::Spec& member, const Strings& priorities) {
  const auto& files = systemctl_.files;
  const HoldCancellation hold(systemctl_.clock.cancellation);
  const UnitFiles ours(files, unit::file);
  if (!priorities.empty()) {
    files.write(priorities_file(),
                "# Written by `etcdboot adopt`, from " + service_ + ". It is yours to change.\n[Service]\n" +
                    text::join(priorities, "\n") + "\n",
                0644);
  }
  grant_unit_access(systemctl_, unit::Unit::of(member));
  if (!is_guarded(files, service_)) write_guard(files, service_, Guard::while_ours_is_there);
  ours.write(member.text());
  systemctl_.tell({"daemon-reload"});
  transport_.close_idle_connections();
  // What requires the service, as Patroni's unit may, is not to stop with it.
  systemctl_.tell({"stop", "--no-block", "--job-mode=ignore-requirements", service_});
  systemctl_.tell({"start", "--no-block", ours.name()});
}

void Handover::guard() {
  write_guard(systemctl_.files, service_, Guard::for_good);
  systemctl_.tell({"daemon-reload"});
  systemctl_.try_tell({"reset-failed", service_});
}

void Handover::enable() { systemctl_.try_tell({"enable", service_}); }

void Handover::give_back(Duration timeout) {
  const auto& files = systemctl_.files;
  const HoldCancellation hold(systemctl_.clock.cancellation);
  if (is_guarded(files, service_)) write_guard(files, service_, Guard::while_ours_is_there);
  // The service may have the data open all along, so only our unit's end is waited for.
  UnitService(systemctl_, transport_, unit::file).stop({}, Service::Stop::for_good, timeout);
  systemctl_.try_tell({"reset-failed", service_});
  systemctl_.tell({"start", "--no-block", service_});
}

void Handover::release() {
  const auto& files = systemctl_.files;
  for (const auto& file : {guard_file(service_), priorities_file()}) {
    for (const auto& each : {file, host::temporary_name(file)}) files.remove(each);
    if (files.list(path::parent(file)).empty()) files.remove_tree(path::parent(file));
  }
  systemctl_.tell({"daemon-reload"});
}

}  // namespace etcdboot::supervisor
