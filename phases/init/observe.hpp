#pragma once

#include "lib/certs/order.hpp"
#include "phases/checks/founders.hpp"
#include "phases/engine/checker.hpp"
#include "phases/init/plan.hpp"

namespace etcdboot::phases {

/// Looks at the node, DNS and the other founders for init. Nothing here writes.
class FounderObserver {
 public:
  /// `rendered` is as much of the founder as the selected `phases` need. `only` is the one phase that was asked for, or
  /// "".
  FounderObserver(Checker& checker, render::Plan rendered, Strings phases, std::string only);

  const render::Plan& rendered() const { return rendered_; }
  const Strings& phases() const { return phases_; }
  bool includes(const std::string& phase) const { return contains(phases_, phase); }

  /// Refuses if the host, DNS, the peers or the backup store speak against a founding.
  void preflight(const UserConfig& user);
  /// Refuses if the member would lose its data.
  InitView view();

  /// The founders are looked up at the first call, which adds the node's SRV target to its certificates' names.
  const Founders& founders();
  /// The peer URLs of the founders that `member` starts with; none if it no longer founds a cluster.
  net::Urls expected_founders(const member::Spec& member);
  /// The trial certificates of the selected phases.
  const certs::TrialCertificates& certificates();

 private:
  Founders founders_of(const member::Spec& member) const;
  std::vector<pki::Role> skipped_roles() const;
  void judge_certificates(InitView& view);
  bool has_formed(const member::Spec& installed);
  bool has_stored_config(const member::Spec& installed) const;

  Checker& checker_;
  const World& world_;
  render::Plan rendered_;
  Strings phases_;
  std::string only_;
  std::optional<Founders> founders_;
  std::optional<certs::TrialCertificates> certificates_;
};

}  // namespace etcdboot::phases
