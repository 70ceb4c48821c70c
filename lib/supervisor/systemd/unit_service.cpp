#include "lib/supervisor/systemd/unit_service.hpp"

#include <fmt/core.h>

#include "lib/etcd/log.hpp"
#include "lib/node/data.hpp"
#include "lib/supervisor/systemd/unit_user.hpp"

namespace etcdboot::supervisor {
namespace {

// The unit gives etcd 30 s to end before it is killed.
constexpr Duration least_time_to_stop = 45s;
constexpr auto journal_interval = 1s;

// From 200 on, systemd's own statuses say that it could not run the program.
bool is_systemds_own(int status) { return status >= 200 && status < 246; }

}  // namespace

UnitService::UnitService(Systemctl& systemctl, net::Transport& transport, const std::string& path)
    : systemctl_(systemctl),
      transport_(transport),
      files_(systemctl.files, path),
      name_(files_.name()),
      next_look_(systemctl.clock, 0s) {}

// A reboot starts what is installed, and rightly removes the note.
std::string UnitService::note_file() const { return "/run/" + name_ + ".replaced"; }

void UnitService::note_running(const UnitStatus& status) const {
  const auto installed = status.is_running ? files_.read() : std::nullopt;
  if (installed) systemctl_.files.write(note_file(), status.invocation + "\n" + *installed);
}

void UnitService::undo_unapplied_change() {
  const auto& disk = systemctl_.files;
  if (const auto half = host::temporary_name(note_file()); disk.exists(half)) disk.remove(half);
  if (!disk.exists(note_file()) || !systemctl_.is_booted()) return;
  const auto note = text::cut(disk.read(note_file()).value_or(""), "\n");
  const auto status = systemctl_.status(name_);
  if (status.is_running && !status.has_job && status.invocation == note.before) {
    files_.bring_back();
    files_.write(note.after);
  }
  systemctl_.tell({"daemon-reload"});
  disk.remove(note_file());
}

// Unlike `start`, this also ends the pause after a crash. It does not wait, as the job may wait for a mount.
void UnitService::ask_for_start(const UnitStatus& before) {
  transport_.close_idle_connections();
  systemctl_.tell({"restart", "--no-block", name_});
  earlier_ = before.invocation;
  process_ = 0;
  words_.clear();
  next_look_ = Deadline(systemctl_.clock, journal_interval);
}

void UnitService::start_as_before(const std::optional<std::string>& installed) {
  files_.bring_back();
  if (installed) files_.write(*installed);
  systemctl_.files.remove(note_file());
  const auto text = files_.read();
  if (!text) return;
  grant_unit_access(systemctl_, unit::Unit::parse(*text, name_));
  systemctl_.try_tell({"daemon-reload"});
  systemctl_.try_tell({"start", "--no-block", name_});
}

void UnitService::replace(const member::Spec& next, Duration timeout) {
  const HoldCancellation hold(systemctl_.clock.cancellation);
  const auto unit = unit::Unit::of(next);
  const auto installed = files_.read();
  const auto before = systemctl_.status(name_);
  // Files can be given to another user only while no etcd makes new ones.
  const bool changes_user =
      installed && unit::Parts{unit::read_directives(*installed)}.words_of("User") != unit.parts().words_of("User");
  const bool stops_first = changes_user && !before.is_at_rest;
  try {
    if (!stops_first) grant_unit_access(systemctl_, unit);
    note_running(before);
    files_.write(next.text());
    systemctl_.tell({"daemon-reload"});
    if (stops_first) {
      await_stop(next, timeout);
      grant_unit_access(systemctl_, unit);
    }
    ask_for_start(before);
  } catch (const Error&) {
    member_ = {};
    start_as_before(installed);
    throw;
  }
  member_ = next;
  systemctl_.files.remove(note_file());
  files_.remove_leftovers();
}

void UnitService::start(const member::Spec& member) {
  if (files_.read() != member.text()) return replace(member, 0s);
  if (member.text() == member_.text()) return;
  const auto status = systemctl_.status(name_);
  if (!status.is_running && !status.has_job) return replace(member, 0s);
  // It may have been disabled by hand.
  files_.write(member.text());
  if (status.needs_reload) systemctl_.tell({"daemon-reload"});
  member_ = member;
}

void UnitService::restart(const member::Spec& /*running*/, const member::Spec& next, Restart /*restart*/,
                          Duration timeout) {
  replace(next, timeout);
}

void UnitService::amend(const member::Spec& member) {
  files_.write(member.text());
  systemctl_.tell({"daemon-reload"});
  files_.remove_leftovers();
  member_ = member;
}

void UnitService::await_stop(const member::Spec& running, Duration timeout) {
  const bool is_booted = systemctl_.is_booted();
  const auto is_at_rest = [](const UnitStatus& status) { return status.is_at_rest && !status.has_job; };
  transport_.close_idle_connections();
  if (is_booted && !is_at_rest(systemctl_.status(name_))) systemctl_.tell({"stop", "--no-block", name_});
  const auto limit = std::max(timeout, least_time_to_stop);
  const auto is_gone = [&] {
    return node::process_of(systemctl_.files, running) == 0 && (!is_booted || is_at_rest(systemctl_.status(name_)));
  };
  if (poll_until(systemctl_.clock, systemctl_.events, name_ + " to stop", limit, is_gone)) return;
  throw Error(Exit::failed, ProblemId::not_stopped,
              fmt::format("etcd has not stopped {} after {} was told to", text::format_duration(limit), name_),
              "see `systemctl status " + name_ + "`, and end any other etcd on this data; then run the command again");
}

void UnitService::stop(const member::Spec& running, Stop stop, Duration timeout) {
  const bool is_booted = systemctl_.is_booted();
  member_ = {};
  if (is_booted) note_running(systemctl_.status(name_));
  files_.put_aside();
  await_stop(running, timeout);
  if (stop != Stop::for_now) files_.remove();
  if (!is_booted) return;
  systemctl_.files.remove(note_file());
  // Otherwise systemd would go on listing a unit that has failed, and could still start the one that it has loaded.
  systemctl_.try_tell({"reset-failed", name_});
  systemctl_.tell({"daemon-reload"});
}

std::string UnitService::cause_of_end(const UnitStatus& status) {
  systemctl_.sync_journal();
  auto log = is_systemds_own(status.exit_status) ? "" : systemctl_.output(status.invocation);
  constexpr int crashed = 2;  // Go's status.
  if (status.exit_status == crashed && etcd::fatal_line(log).empty()) log = systemctl_.long_output(status.invocation);
  const auto said = etcd::exit_message(log);
  return said.empty() ? systemctl_.complaint(name_, status.invocation) : said;
}

std::optional<Pending> UnitService::launching() {
  if (process_ != 0 && node::process_of(systemctl_.files, member_) == process_) return std::nullopt;
  const auto status = systemctl_.try_status(name_);
  if (!status) return Pending{"systemd to answer", 0, 0, systemctl_.fault, "see `systemctl status`"};
  const bool is_earlier = status->invocation == earlier_;
  if (status->has_job && is_earlier && status->process != 0) return Pending{"the old etcd to stop"};
  if (status->has_job)
    return Pending{"systemd to start etcd", 1, 0, "",
                   "`systemctl list-jobs` shows the mount or network that it waits for"};
  if (status->is_running) {
    process_ = status->process;
    return std::nullopt;
  }
  if (status->process != 0) return Pending{"etcd to end", 1};
  if (is_earlier || status->invocation.empty()) {
    throw StartFailed(Exit::failed, ProblemId::not_started,
                      "systemd has not started etcd: " + systemctl_.complaint(name_, ""),
                      "`systemctl list-dependencies " + name_ + "` shows what has failed, such as the data's mount");
  }
  throw StartFailed::exited(status->exit_status, cause_of_end(*status));
}

std::string UnitService::exit_message() {
  if (!next_look_.has_passed() || !systemctl_.is_booted()) return words_;
  next_look_ = Deadline(systemctl_.clock, journal_interval);
  const auto status = systemctl_.try_status(name_);
  return words_ = status ? cause_of_end(*status) : "";
}

}  // namespace etcdboot::supervisor
