#pragma once

#include "lib/supervisor/foreign/other_etcd.hpp"
#include "lib/supervisor/systemd/unit_service.hpp"

namespace etcdboot::supervisor {

/// What systemd knows of another tool's service.
struct OtherService {
  bool exists = false;
  bool is_active = false;
  int main_process = 0;
  /// The commands that it starts with, as systemd shows them.
  std::string command = {};
  /// "" for root.
  std::string user = {};
  /// Its own file, its drop-ins and its files of variables.
  Strings files = {};
  /// The services that stop whenever it does.
  Strings bound = {};
  /// The keys of the commands that it runs beside etcd, such as `ExecStartPre`.
  Strings hooks = {};
  /// Its priorities and its share of the host, as lines for a unit.
  Strings priorities = {};
};

/// Moves a member between another tool's service and our unit. Exactly one of the two is set to start at every moment,
/// and each call is safe to repeat.
class Handover {
 public:
  Handover(const host::Files& files, host::System& system, Clock& clock, net::Transport& transport, Events& events,
           std::string service);

  /// `process` is the service's etcd, or empty.
  OtherService inspect(const host::Process& process = {});
  /// Installs `member`, stops the service and starts ours, and waits for neither.
  void take(const member::Spec& member, const Strings& priorities);
  /// Keeps the service from starting for good.
  void guard();
  /// Has the service start at boot, once it is no longer guarded.
  void enable();
  /// Stops and removes our unit, and starts the service.
  void give_back(Duration timeout);
  /// Removes the guard, and the drop-in of our unit.
  void release();
  /// For watching the service start.
  Service& theirs() { return theirs_; }

 private:
  Systemctl systemctl_;
  net::Transport& transport_;
  std::string service_;
  UnitService theirs_;
};

}  // namespace etcdboot::supervisor
