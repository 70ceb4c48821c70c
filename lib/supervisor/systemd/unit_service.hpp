#pragma once

#include "lib/net/transport.hpp"
#include "lib/supervisor/service.hpp"
#include "lib/supervisor/systemd/systemctl.hpp"
#include "lib/supervisor/systemd/unit_files.hpp"

namespace etcdboot::supervisor {

/// One service of this host's systemd: its unit, and what has become of it.
class UnitService : public Service {
 public:
  UnitService(Systemctl& systemctl, net::Transport& transport, const std::string& path);

  void start(const member::Spec& member) override;
  void stop(const member::Spec& running, Stop stop, Duration timeout) override;
  void restart(const member::Spec& running, const member::Spec& next, Restart restart, Duration timeout) override;
  std::optional<Pending> launching() override;
  std::string exit_message() override;

  const UnitFiles& files() const { return files_; }
  /// Replaces the unit, and leaves its process alone.
  void amend(const member::Spec& member);
  /// A command may have been killed after it changed the unit, and before it told systemd to act on that. Puts the unit
  /// of the process that still runs back, so that no later command restarts etcd without its own checks.
  void undo_unapplied_change();

 private:
  /// Notes on disk, for `undo_unapplied_change`, which unit the present process was started from.
  void note_running(const UnitStatus& status) const;
  std::string note_file() const;
  void replace(const member::Spec& next, Duration timeout);
  void start_as_before(const std::optional<std::string>& installed);
  void ask_for_start(const UnitStatus& before);
  void await_stop(const member::Spec& running, Duration timeout);
  std::string cause_of_end(const UnitStatus& status);

  Systemctl& systemctl_;
  net::Transport& transport_;
  UnitFiles files_;
  std::string name_;
  member::Spec member_;
  /// The start before the one that was last asked for; nothing if this command has asked for none.
  std::optional<std::string> earlier_;
  /// The process that was last seen to run.
  int process_ = 0;
  std::string words_;
  /// A wait polls often, and a start that goes well needs no look into the journal.
  Deadline next_look_;
};

}  // namespace etcdboot::supervisor
