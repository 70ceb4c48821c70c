#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cmd/run.hpp"
#include "tests/simulation/scheduler.hpp"

namespace etcdboot::sim {

class World;
struct Node;

/// Where `--rootfs` finds a copy of the node's files.
constexpr const char* copy_root = "/copy";

/// One command line, as the operator means it.
struct Command {
  enum class Form {
    confirmed,
    unconfirmed,    ///< No --force, and no answer.
    dry,            ///< --dry-run.
    dry_by_config,  ///< `dryRun: true` in a file among the arguments.
    rooted,         ///< --rootfs, on a copy.
  };

  /// Such as `member remove`.
  std::string verb;
  Strings arguments = {};
  Form form = Form::confirmed;

  Strings words() const;
  bool has(const std::string& argument) const { return contains(arguments, argument); }
  bool is_local() const { return has("--local"); }
  bool refounds() const { return verb == "recover" || verb == "snapshot restore"; }
  bool renews() const { return verb == "maintain" || verb == "certs renew"; }
  bool only_looks() const { return verb == "status" || verb == "doctor"; }
  bool may_ask() const;
  bool may_change() const;
  bool takes_dry_run() const { return !only_looks() && verb != "rollout wait" && verb != "config view"; }
};

/// Unwinds a process that was killed. It is no std::exception, so nothing of etcdboot's handles it.
struct Killed {};

/// A fault that strikes at a step of a process.
struct Trap {
  /// Where the count of steps begins.
  enum class From { start, journal, manifest, membership };
  From from = From::start;
  std::size_t steps = 0;
  std::function<void()> spring = {};
};

/// What the network does to the next call that would change the cluster.
enum class Loss { none, request, reply, late };

/// One run of etcdboot on a node.
class Process : public Cancellation {
 public:
  Process(World& world, Node& node, Command command);
  void catch_signals() override { catches_signals_ = true; }

  /// Runs `body` on a fiber, against this process's platform.
  void start(std::function<Exit(const cmd::Platform&)> body);
  /// From now on no call of it has any effect.
  void kill();
  /// SIGINT.
  void interrupt();
  /// SIGSTOP, and SIGCONT after `duration`.
  void freeze(Duration duration);

  /// Begins an outside call that changes nothing: others may run first. Throws if the process has been killed.
  void enter_call();
  /// Likewise where a fault could matter: before and after each change, and at each sleep.
  void enter_step();
  /// Ends early on a kill, and if `can_be_cancelled` on a signal.
  void wait(Duration duration, bool can_be_cancelled = false);
  void reach(Trap::From mark);
  std::shared_ptr<Fiber> spawn(Scheduler::Task task);

  bool is_alive() const { return !is_killed && !has_ended; }
  bool has_succeeded() const { return has_ended && !is_killed && status == Exit::ok; }

  World& world;
  Node& node;
  const Command command;
  const int id;
  const Duration started_at;
  /// How far its clock is off.
  const Duration clock_jump;

  Trap trap;
  Loss loss = Loss::none;
  bool is_killed = false;
  bool is_interrupted = false;
  bool has_ended = false;
  bool has_asked = false;
  Exit status = Exit::ok;
  std::string output;
  std::string messages;

 private:
  void wake();

  std::vector<std::shared_ptr<Fiber>> fibers_;
  Duration frozen_until_ = {};
  bool catches_signals_ = false;
};
using ProcessPointer = std::shared_ptr<Process>;

std::unique_ptr<Clock> make_clock(Process& process);
std::unique_ptr<host::Disk> make_disk(Process& process);
std::unique_ptr<host::System> make_system(Process& process);
std::unique_ptr<net::Resolver> make_resolver(Process& process);
std::unique_ptr<net::Transport> make_transport(Process& process);

}  // namespace etcdboot::sim
