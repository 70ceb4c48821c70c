#pragma once

#include "phases/engine/controls.hpp"
#include "phases/trust/check_members.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {

struct RotationReport {
  struct Member {
    etcd::Member member;
    TrustState state = TrustState::unknown;
    bool has_old_key = false;
    bool has_new_key = false;
    bool has_set_old_key_aside = false;
  };

  cluster::Trust trust;
  std::vector<Member> members = {};
  /// Addresses of API servers that are on no member's host.
  Strings outside = {};
  /// The certificates that stop working with the step just taken, or else those that would with `finish`.
  cluster::IssuedList cut_off = {};
  /// What is to happen next; "" if nothing.
  std::string next = {};
};

struct RotationStart {
  Controls controls;
  /// The files of a CA that the operator supplies; both empty to make one.
  pki::Pair files = {};
  bool is_by_pin = false;
};
RotationReport start_rotation(const World& world, const RotationStart& request);
RotationReport rotation_status(const World& world, const ClusterTarget& target, const Controls& controls);
RotationReport finish_rotation(const World& world, const Controls& controls);
RotationReport abort_rotation(const World& world, const Controls& controls);

}  // namespace etcdboot::phases
