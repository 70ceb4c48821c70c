#pragma once

#include "lib/cluster/survey.hpp"
#include "lib/render/render.hpp"
#include "phases/views/host.hpp"

/// Whether this node may found a cluster. Init may run at every boot, and must never found a second one.
namespace etcdboot::phases {

/// Rendering never unseals a member. `member` is the installed one, or else the last in the state.
flags::Membership membership_so_far(const node::State& state, const std::optional<member::Spec>& member,
                                    bool is_installed);

struct Founders {
  /// By their peer URLs; none where a discovery service will tell.
  net::Urls all = {};
  net::Urls others = {};
  /// The SRV records that lead to this node.
  net::Urls own_targets = {};
  Findings findings = {};
};
Founders find_founders(const member::Spec& member, const net::SrvAnswer& records, const net::Names& names);

Findings check_not_wiped(const NodeView& node);
/// A warning, with the command that seals the member.
Findings check_sealed(const member::Spec& member);
Findings check_shared_ca(const render::Plan& plan, const Founders& founders, bool has_ca);
/// No peer belongs to a cluster that this node cannot enter as a founder.
Findings check_not_formed(const render::Plan& plan, const Founders& founders,
                          const std::vector<etcd::PeerAnswer>& answers);
/// Whether any of the peers lists the founder with this peer URL as one that has started.
bool is_listed_as_started(const net::Url& founder, const std::vector<etcd::PeerAnswer>& answers);
/// The cluster that has formed has these founders as its members. Both are peer URLs.
Findings check_founders(const net::Urls& members, const net::Urls& expected, const net::Names& names);

/// Whether the member runs what this config renders, but for the seal. Only such a config may pass for its layer.
bool renders_member(const supervisor::Format& format, const member::Spec& rendered, const member::Spec& installed);
/// Whether init has nothing to found, since the node has a member of its own.
bool is_founded(const NodeView& node, const member::Spec& rendered, bool seals);
member::Spec sealed(const supervisor::Format& format, const member::Spec& member);

}  // namespace etcdboot::phases
