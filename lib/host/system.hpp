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
  /// For each interface, its `subnets` whose addresses other machines can use, and that are not about to expire.
  std::map<std::string, std::vector<net::Subnet>> interfaces = {};
  /// Gives the version of the etcd at a path, or "". Which path matters is known only once the layers are merged, so
  /// each binary is run at its first use, and its answer is cached. Null where no program may be run.
  std::function<std::string(const std::string&)> version_of = {};

  bool has(const net::Ip& ip) const;
  /// The interface's first address in this family.
  std::optional<net::Ip> address_on(const std::string& interface, net::Family family) const;
};

struct Inbound {
  net::Ip from;
  std::uint64_t socket = 0;

  bool operator==(const Inbound&) const = default;
};

struct Finished {
  int status = 0;
  /// The last part of the program's stdout and stderr.
  std::string output;
};

/// A process that this one has not started.
struct Process {
  int id = 0;
  /// The path of its binary, and whether that file has been deleted or replaced since.
  std::string program = {};
  bool is_program_gone = false;
  /// Never empty: the first is the name by which it was started.
  Strings arguments = {};
  /// Each as NAME=VALUE.
  Strings variables = {};
  std::string folder = {};
  /// What goes before its paths to reach them from here; "" unless it is in a container.
  std::string root = {};
  std::string control_group = {};
  int parent = 0;
  unsigned user = 0;
  int nice = 0;
  /// As `ionice` numbers them. The class is 0 if none is set.
  unsigned io_class = 0;
  unsigned io_level = 0;
};

/// Gives the next bytes for a child's standard input, and none at the end.
using Input = std::function<std::string()>;

/// A child process that runs in the background. It is killed when this object is destroyed, or this process exits.
class Child {
 public:
  virtual ~Child() = default;

  /// The next bytes of its standard output; fewer only at the end. Throws if none comes for `stall`.
  virtual std::string read(std::size_t size, Duration stall) = 0;
  /// Waits for the child to exit; nothing if it still runs after `patience`. The output is the last part of its stderr.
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
  /// The processes on this host's network whose binary has a path that is wanted, as far as this user may see them.
  virtual std::vector<Process> processes(const std::function<bool(const std::string&)>& is_wanted) = 0;
  /// Whether a process began after a file was last written.
  virtual bool started_after(int process, const std::string& path) = 0;
  /// Runs a program, by its path or from PATH, with `variables` for its whole environment. Nothing if there is no such
  /// program. The program dies with this process, even if this process is killed.
  virtual std::optional<Finished> run_program(const Strings& command, const Strings& variables) = 0;
  /// As `run_program`, but returns without waiting. Null if there is no such program. Any `input` is passed on while
  /// the child's output is read.
  virtual std::unique_ptr<Child> start_program(const Strings& command, const Strings& variables, Input input) = 0;
  /// The path that `run_program` would run for this name, or "".
  virtual std::string find_program(const std::string& name) = 0;

  /// This process's environment, each as NAME=VALUE.
  virtual Strings variables() = 0;
  /// An empty value removes the variable. No other thread may run meanwhile.
  virtual void set_variable(const std::string& name, const std::string& value) = 0;
  /// The value of one of `variables()`, or "".
  std::string variable(const std::string& name);
};

System& real_system();
/// The value of an environment variable, or "".
std::string environment(const char* name);

}  // namespace etcdboot::host
