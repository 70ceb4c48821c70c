#include "lib/supervisor/systemd/systemctl.hpp"

#include <fmt/core.h>

#include "lib/diag/error.hpp"
#include "lib/etcd/log.hpp"

namespace etcdboot::supervisor {
namespace {

constexpr auto time_to_answer = 10s;

Properties read_properties(const std::string& output) {
  Properties said;
  for (const auto& line : text::split(output, '\n')) {
    const auto pair = text::cut(line, "=");
    said[pair.before] = text::trim(said[pair.before] + " " + pair.after);
  }
  return said;
}

UnitStatus read_status(const std::string& output) {
  auto said = read_properties(output);
  const auto number = [&](const char* name) { return static_cast<int>(text::parse_unsigned(said[name]).value_or(0)); };
  // The codes are those of waitid: 1 for an exit, and higher ones for a signal.
  const int signalled = number("ExecMainCode") > 1 ? 128 : 0;
  return {.needs_reload = said["NeedDaemonReload"] == "yes",
          .is_enabled = said["UnitFileState"].starts_with("enabled"),
          .is_running = said["SubState"] == "running",
          .is_at_rest = said["ActiveState"] == "inactive" || said["ActiveState"] == "failed",
          .has_job = number("Job") != 0,
          .invocation = said["InvocationID"],
          .process = number("MainPID"),
          .exit_status = signalled + number("ExecMainStatus"),
          .restarts = number("NRestarts")};
}

}  // namespace

bool Systemctl::is_booted() const { return !files.is_rooted() && files.is_folder(runtime_folder); }

std::optional<std::string> Systemctl::run(const Strings& command) {
  const auto finished = system.run_program(command, {"LC_ALL=C"});
  if (finished && finished->status == 0) return finished->output;
  fault = finished ? fmt::format("`{} {}` failed: {}", command.at(0), command.at(1), text::trim(finished->output))
                   : command.front() + " is not on PATH";
  return std::nullopt;
}

void Systemctl::insist(const std::function<bool()>& has_answered) {
  if (poll_until(clock, events, "systemd to answer", time_to_answer, has_answered, 250ms)) return;
  throw Error(Exit::failed, ProblemId::service_systemd, fault, "see `systemctl status`, then run the command again");
}

std::optional<UnitStatus> Systemctl::try_status(const std::string& unit) {
  const auto output = run({"systemctl", "show", unit,
                           "--property=NeedDaemonReload,UnitFileState,ActiveState,SubState,Job,InvocationID,"
                           "MainPID,ExecMainCode,ExecMainStatus,NRestarts"});
  return output ? std::optional(read_status(*output)) : std::nullopt;
}

UnitStatus Systemctl::status(const std::string& unit) {
  std::optional<UnitStatus> status;
  insist([&] { return (status = try_status(unit)).has_value(); });
  return status.value_or(UnitStatus());
}

Properties Systemctl::properties(const std::string& unit, const Strings& names) {
  std::optional<std::string> output;
  insist([&] {
    return (output = run({"systemctl", "show", "--property=" + text::join(names, ","), "--", unit})).has_value();
  });
  return read_properties(output.value_or(""));
}

bool Systemctl::try_tell(const Strings& words) {
  Strings command{"systemctl"};
  append(command, words);
  return run(command).has_value();
}

void Systemctl::tell(const Strings& words) {
  insist([&] { return try_tell(words); });
}

std::string Systemctl::journal(const std::string& match) {
  return run({"journalctl", "--quiet", "--no-pager", "--output=cat", "--lines=200", match}).value_or("");
}

std::string Systemctl::output(const std::string& invocation) {
  return invocation.empty() ? "" : journal("_SYSTEMD_INVOCATION_ID=" + invocation);
}

std::string Systemctl::long_output(const std::string& invocation) {
  const auto child = system.start_program(
      {"journalctl", "--quiet", "--no-pager", "--output=cat", "--reverse", "_SYSTEMD_INVOCATION_ID=" + invocation},
      {"LC_ALL=C"}, {});
  auto lines = text::split(child ? child->read(etcd::longest_crash_log, time_to_answer) : "", '\n');
  std::ranges::reverse(lines);
  return text::join(lines, "\n");
}

std::string Systemctl::complaint(const std::string& unit, const std::string& invocation) {
  const auto said = journal(invocation.empty() ? "--unit=" + unit : "INVOCATION_ID=" + invocation);
  const auto lines = text::split(said, '\n');
  // Of one start's failures, the first is the cause.
  const auto* first = first_where(lines, [](const std::string& line) { return text::has(line, "Failed "); });
  return first != nullptr && !invocation.empty() ? *first : etcd::last_line(said);
}

void Systemctl::sync_journal() { run({"journalctl", "--sync"}); }

}  // namespace etcdboot::supervisor
