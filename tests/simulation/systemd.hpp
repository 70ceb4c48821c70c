#pragma once

#include <map>
#include <string>

#include "tests/simulation/etcd.hpp"
#include "tests/simulation/process.hpp"

namespace etcdboot::sim {

constexpr const char* units_folder = "/etc/systemd/system";
constexpr const char* etcd_binary = "/usr/bin/etcd";
constexpr const char* our_service = "etcdboot-etcd.service";
constexpr const char* their_service = "etcd.service";

/// One node's systemd, which only a host with etcd's binary has. It runs the two services of an adoption, and a timer
/// never fires.
class Systemd {
 public:
  Systemd(World& world, Node& node) : world_(world), node_(node) {}

  bool is_there() const;
  void boot();
  void power_off();

  /// The etcd that a service runs, or null.
  EtcdPointer etcd() const;
  bool runs(const std::string& service) const;
  /// The services that a boot would start, by what is on the disk now.
  Strings set_to_start() const;
  std::vector<host::Process> processes() const;

  /// Returns what `systemctl` prints for these words.
  std::string control(const Process& caller, const Strings& words);

 private:
  /// What systemd reads at a reload.
  struct Definition {
    std::shared_ptr<const Pod> pod = {};
    /// The unit does not start while this path exists.
    std::string unless = {};
  };
  struct Service {
    Definition loaded = {};
    int process = 0;
    int invocation = 0;
    int exit_status = 0;
    bool is_to_stop = false;
    bool is_to_start = false;
    /// Between a crash and the next try.
    bool is_pausing = false;
  };

  Definition read(const std::string& name) const;
  bool may_start(const Definition& definition) const;
  void run_jobs_soon(Duration longest);
  void run_jobs();
  void launch(const std::string& name, Service& service);
  std::string show(const std::string& name);

  World& world_;
  Node& node_;
  std::map<std::string, Service> services_{{our_service, {}}, {their_service, {}}};
  bool is_booted_ = false;
  bool has_timer_ = false;
};

}  // namespace etcdboot::sim
