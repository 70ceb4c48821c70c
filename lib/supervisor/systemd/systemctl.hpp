#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "lib/diag/clock.hpp"
#include "lib/diag/wait.hpp"
#include "lib/host/files.hpp"
#include "lib/host/system.hpp"

namespace etcdboot::supervisor {

/// What systemd knows of a service at one moment.
struct UnitStatus {
  /// Its file has changed since systemd read it.
  bool needs_reload = false;
  bool is_enabled = false;
  bool is_running = false;
  /// It neither runs, nor stops, nor waits for its next try.
  bool is_at_rest = false;
  /// A start or stop has been asked for, and is not done.
  bool has_job = false;
  /// Tells one start from another.
  std::string invocation;
  int process = 0;
  /// The status of its last process; 128 and more for a signal.
  int exit_status = 0;
  /// How often systemd has restarted it since it was last told to start.
  int restarts = 0;
};

/// By name. The values of a name that systemd repeats are joined by spaces.
using Properties = std::map<std::string, std::string>;

/// This host's systemd and its journal, through `systemctl` and `journalctl`.
class Systemctl {
 public:
  /// It exists only on a host that was booted with systemd.
  static constexpr const char* runtime_folder = "/run/systemd/system";

  Systemctl(const host::Files& files, host::System& system, Clock& clock, Events& events)
      : files(files), system(system), clock(clock), events(events) {}

  /// Whether systemd runs this host. Under `--rootfs` it never does.
  bool is_booted() const;
  /// Nothing if systemd does not answer; `fault` then says why.
  std::optional<UnitStatus> try_status(const std::string& unit);
  /// These three wait some seconds for a systemd that does not answer, as while it is upgraded, and then throw.
  UnitStatus status(const std::string& unit);
  void tell(const Strings& words);
  Properties properties(const std::string& unit, const Strings& names);
  /// Asks once. False if that fails.
  bool try_tell(const Strings& words);

  /// The end of what the processes of one start wrote.
  std::string output(const std::string& invocation);
  /// As `output`, and far enough back to get past the stacks of a crash.
  std::string long_output(const std::string& invocation);
  /// What systemd itself said of a start that failed; or the unit's last line, if no start is known.
  std::string complaint(const std::string& unit, const std::string& invocation);
  /// Returns once the journal holds all that was written so far.
  void sync_journal();

  const host::Files& files;
  host::System& system;
  Clock& clock;
  Events& events;
  std::string fault;

 private:
  std::optional<std::string> run(const Strings& command);
  std::string journal(const std::string& match);
  void insist(const std::function<bool()>& has_answered);
};

}  // namespace etcdboot::supervisor
