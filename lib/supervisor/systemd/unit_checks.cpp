#include "lib/supervisor/systemd/unit_checks.hpp"

#include "lib/etcd/program.hpp"
#include "lib/supervisor/foreign/guard.hpp"
#include "lib/supervisor/systemd/unit_user.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::supervisor {
namespace {

// Nothing if systemd does not answer.
std::optional<UnitStatus> ask_about_packaged_etcd(Systemctl& host, Patience patience) {
  std::optional<UnitStatus> packaged;
  const auto answers = [&] { return (packaged = host.try_status(usual_service)).has_value(); };
  const auto limit = patience == Patience::wait ? 10s : 0s;
  if (host.is_booted()) poll_until(host.clock, host.events, "systemd to answer", limit, answers, 250ms);
  return packaged;
}

// systemd must have answered, and our unit must not be masked.
Findings check_answer(Systemctl& host, const std::optional<UnitStatus>& answer) {
  if (!answer) {
    return {{ProblemId::service_systemd, "systemd",
             "nothing would start or stop etcd: " +
                 (host.is_booted() ? host.fault : "this host was not booted with systemd"),
             "for a static pod on this node, write `systemd: false` in its etcd.local"}};
  }
  if (!host.files.is_link(unit::file) || host.files.read(unit::file) != "") return {};
  return {{ProblemId::service_systemd, unit::file, "the unit is masked",
           "run `systemctl unmask " + path::base_name(unit::file) + "`"}};
}

// The packaged etcd's ports are known only while it holds them. Otherwise it is taken to have etcd's usual ones.
Findings check_packaged_etcd(Systemctl& host, const UnitStatus& packaged, const unit::Unit& unit) {
  if (packaged.is_at_rest && (!packaged.is_enabled || is_guarded(host.files, usual_service))) return {};
  const bool is_ours_running = host.try_status(path::base_name(unit::file)).value_or(UnitStatus()).is_running;
  for (const auto& flag : flags::listen_flags()) {
    for (const auto& url : unit.settings().urls(flag)) {
      const bool is_held = packaged.process != 0 && !is_ours_running && !host.system.bind_fault(url).empty();
      if (!is_held && (packaged.process != 0 || (url.port != 2379 && url.port != 2380))) continue;
      return {{ProblemId::service_etcd, is_ours_running ? Severity::warning : Severity::check, usual_service,
               is_held ? "another tool's etcd.service runs, and " + url.host_port() + " is taken"
                       : "another tool's etcd.service is set to start, and may take " + url.host_port(),
               "if it holds no data that you need, run `systemctl disable --now etcd.service`; or choose other ports",
               is_ours_running ? "systemctl disable --now etcd.service" : ShellCommand()}};
    }
  }
  return {};
}

}  // namespace

Findings check_binary(Systemctl& host, const std::string& binary) {
  const auto* fault = !host.files.exists(binary)                      ? "is not there"
                      : etcd::version_of(host.system, binary).empty() ? "does not run, or is no etcd"
                                                                      : nullptr;
  if (fault == nullptr) return {};
  return {{ProblemId::etcd_binary, binary, "etcd's binary " + binary + " " + fault,
           "install etcd there, or correct etcd.local.systemd.binary; etcdboot downloads nothing"}};
}

Findings check_systemd(Systemctl& host, Patience patience) {
  return host.files.is_rooted() ? Findings() : check_answer(host, ask_about_packaged_etcd(host, patience));
}

Findings check_unit(Systemctl& host, const unit::Unit& unit, Patience patience) {
  auto findings = check_binary(host, unit.program());
  if (!find_user(host, unit)) {
    const auto add_user = ShellCommand("useradd --system").with(unit.user());
    findings.push_back({ProblemId::etcd_user, unit.user(), "this host has no user " + unit.user(),
                        "run " + add_user.in_backticks() + ", or correct etcd.local.systemd.user", add_user});
  }
  if (host.files.is_rooted()) return findings;
  const auto packaged = ask_about_packaged_etcd(host, patience);
  append(findings, check_answer(host, packaged));
  if (packaged) append(findings, check_packaged_etcd(host, *packaged, unit));
  return findings;
}

}  // namespace etcdboot::supervisor
