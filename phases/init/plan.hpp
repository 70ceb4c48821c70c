#pragma once

#include <optional>

#include "lib/member/spec.hpp"
#include "lib/pki/bundle.hpp"
#include "phases/engine/phase_list.hpp"
#include "phases/engine/plan.hpp"

namespace etcdboot::phases {

/// A node that is to found a cluster, or to do some phases of that.
struct InitView {
  /// The member as the config renders it. Its text is "" if no selected phase needs it.
  member::Spec member = {};
  std::optional<member::Spec> installed = {};
  std::string certificates_dir = {};
  /// The certificates that must be issued, and the roles for which that is not known.
  pki::Faults certificate_faults = {};
  std::vector<pki::Role> unjudged = {};
  /// Whether the installed member is in a cluster already. A restart then needs the lock, which only seal and apply
  /// take.
  bool has_formed = false;
  /// Whether the member may start only after a roll call of the other founders.
  bool needs_roll_call = false;
  /// Whether an earlier init was cut short after it had set the member to start.
  bool is_unfinished = false;
  /// Whether etcd is known to hold a cluster-wide config.
  bool has_stored_config = false;
  bool seal_restarts = false;
};

struct InitAction {
  enum class Kind { write_certificate, keep_certificate, install, keep_definition, start, wait, upload, found, seal };
  Kind kind;
  pki::Role role = pki::Role::ca;

  bool operator==(const InitAction&) const = default;
};

struct InitPlan : Plan<InitAction> {
  InitView view;
  /// The names of the phases that this run includes.
  Strings phases;
  /// What the step `found` does under its journal, in order: some of `start`, `wait` and `upload`.
  std::vector<InitAction::Kind> founding = {};
  /// The member that the later phases work on: the rendered one if this plan installs it, and else the installed one.
  member::Spec member = {};

  bool includes(const std::string& phase) const { return contains(phases, phase); }
  bool starts() const { return contains(founding, InitAction::Kind::start); }
};

std::string phase_of(const pki::RoleInfo& role);
std::vector<Phase> init_phases();
/// Plans the steps of the selected `phases`, in the order of that list.
InitPlan plan_init(InitView view, Strings phases);

}  // namespace etcdboot::phases
