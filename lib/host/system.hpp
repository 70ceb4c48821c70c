#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/net/url.hpp"
#include "lib/text/units.hpp"

namespace etcdboot::host {

/// All that rendering needs to know of a machine.
struct Facts {
  std::string name;
  std::vector<net::Subnet> subnets = {};
  /// The default route's source, or else the first address on its interface, or else on `lo`. IPv4 comes before IPv6.
  std::optional<net::Ip> default_address = {};
  Strings mount_points = {};
  /// By interface, those of `subnets` that other machines can use, and that are not about to expire.
  std::map<std::string, std::vector<net::Subnet>> interfaces = {};
  /// The version of the etcd at a path, or "". Which path matters shows only once the layers are merged, so each is
  /// observed when it is first asked for, and the answer then stands. Null where no program may be run.
  std::function<std::string(const std::string&)> version_of = {};

  bool has(const net::Ip& ip) const;
  /// The first of that interface's addresses in this family.
  std::optional<net::Ip> address_on(const std::string& interface, bool v6) const;
};

struct Inbound {
  net::Ip from;
  std::uint64_t socket = 0;

  bool operator==(const Inbound&) const = default;
};

struct Finished {
  int status = 0;
  /// The end of its stdout and stderr.
  std::string output;
};

/// A program that runs beside this one. It is killed when this is destroyed, or when this process ends.
class Child {
 public:
  virtual ~Child() = default;

  /// The next bytes of its standard output; fewer only at the end. Throws if none comes for `stall`.
  virtual std::string read(std::size_t size, Duration stall) = 0;
  /// Nothing if it still runs after `patience`. The output is the end of its standard error.
  virtual std::optional<Finished> ended(Duration patience) = 0;
};

/// What the kernel knows of this machine, and its other processes. Nothing here sends a packet.
class System {
 public:
  virtual ~System() = default;

  virtual Facts facts() = 0;
  virtual bool is_root() = 0;
  /// The address that a connection to `target` would come from; nothing if there is no route.
  virtual std::optional<net::Ip> source_towards(const net::Ip& target) = 0;
  /// Why `listener` cannot be bound now, or "".
  virtual std::string bind_fault(const net::Url& listener) = 0;
  /// The established connections to a local port.
  virtual std::vector<Inbound> inbound_connections(std::uint16_t port) = 0;
  /// Whether a process began after a file was last written.
  virtual bool started_after(int process, const std::string& path) = 0;
  /// Runs a program, by its path or from PATH, with `variables` for its whole environment. Nothing if there is no such
  /// program. It ends with this process, also on a kill.
  virtual std::optional<Finished> run_program(const Strings& command, const Strings& variables) = 0;
  /// Likewise, but it does not wait. Null if there is no such program.
  virtual std::unique_ptr<Child> start_program(const Strings& command, const Strings& variables) = 0;
  /// The path that those would run, or "".
  virtual std::string find_program(const std::string& name) = 0;

  /// This process's environment, each as NAME=VALUE.
  virtual Strings variables() = 0;
  /// One value of those, or "".
  std::string variable(const std::string& name);
};

System& real_system();
/// The value of an environment variable, or "".
std::string environment(const char* name);

}  // namespace etcdboot::host
