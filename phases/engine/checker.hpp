#pragma once

#include <functional>
#include <optional>

#include "lib/flags/context.hpp"
#include "phases/engine/controls.hpp"
#include "phases/views/observer.hpp"

namespace etcdboot::phases {

/// The half of the engine that changes nothing: it turns findings into warnings and refusals.
class Checker {
 public:
  Checker(const World& world, Controls controls, ClusterTarget target = {})
      : world(world), observer(world, std::move(target)), controls_(std::move(controls)) {}

  const World& world;
  Observer observer;

  Duration timeout() const { return controls_.timeout(); }
  /// How long to go on looking for a state in which the command can act. A dry run looks once.
  Duration patience() const { return controls_.dry_run ? 0s : timeout(); }
  /// Whether a check waits for a supervisor that may be restarting. A dry run asks once.
  supervisor::Patience supervisor_patience() const {
    return controls_.dry_run ? supervisor::Patience::ask_once : supervisor::Patience::wait;
  }
  bool ignores(ProblemId check) const { return controls_.ignores(check); }

  /// Whether the files that this run sees are those that the host's etcd runs on, and no copy under `--rootfs`.
  bool is_live() const { return !world.files.is_rooted(); }
  /// Whether this user can read the node's own files.
  bool can_read_node() const { return world.system.is_root() || !is_live(); }
  /// Whether the config may describe another node than this host, since the run starts nothing here.
  bool may_be_elsewhere() const { return controls_.dry_run || !is_live(); }
  /// Whether to check this host for a member. A dry run may be for a copy of a node, or for another `machine`.
  bool can_check_host() const { return !controls_.dry_run || is_live(); }
  bool can_check_host(const flags::Machine& machine) const {
    return !controls_.dry_run || (machine.is_here && is_live());
  }

  /// Refuses on findings that leave nothing to plan with, even in a dry run.
  void require(const Findings& findings);
  /// Refuses on the findings of `look`, and also if `look` throws. A dry run warns, and goes on.
  void check(const std::function<Findings()>& look);
  /// Runs `look`, and passes its error on unchanged. A dry run warns of the error, and goes on.
  void attempt(const std::function<void()>& look);
  /// Whether a dry run has gone on where the real run would have stopped.
  bool would_refuse() const { return would_refuse_; }
  /// A dry run needs no root, and so takes an empty value for what only root can read.
  template <class Read>
  auto if_readable(Read read) const -> decltype(read()) {
    try {
      return read();
    } catch (const Error& error) {
      if (!controls_.dry_run) throw;
      world.events.detail(error.what());
      return {};
    }
  }
  /// The definition that a dry run shows in place of installing `member`; nothing in a real run.
  std::optional<doc::Value> preview(const member::Spec& member) const;

 protected:
  void warn_once(const std::string& text);

  Controls& controls() { return controls_; }
  const Controls& controls() const { return controls_; }

 private:
  Controls controls_;
  Strings said_;
  bool would_refuse_ = false;
};

/// Runs work that changes nothing, so that its failure is a refusal: exit status 2.
template <class Work>
auto as_refusal(const World& world, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.status() != Exit::failed || world.cancellation.is_due()) throw;
    throw error.as(Exit::preflight);
  }
}

}  // namespace etcdboot::phases
