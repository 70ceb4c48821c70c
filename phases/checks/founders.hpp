#pragma once

#include "lib/cluster/survey.hpp"
#include "lib/render/render.hpp"
#include "phases/views/host.hpp"

/// Whether this node may found a cluster. Init may run at every boot, and must never found a second one.
namespace etcdboot::phases {

/// Rendering never unseals a member. `saved` is the last member in the state, which counts if none is installed.
flags::Membership membership_so_far(const node::State& state, const std::optional<member::Spec>& installed,
                                    const std::optional<member::Spec>& saved);

struct Founders {
  /// The peer URLs of all founders. There are none where a discovery service will tell them.
  net::Urls all = {};
  net::Urls others = {};
  /// The SRV records that lead to this node.
  net::Urls own_targets = {};
  Findings findings = {};
};
Founders find_founders(const member::Spec& member, const net::SrvAnswer& records, const net::Names& names);
Findings check_not_wiped(const NodeView& node);
/// Warns of a member that is not sealed, and gives the command that seals it.
Findings check_sealed(const member::Spec& member);
/// For a host that has no CA: this founder may make its own.
Findings check_shared_ca(const render::Plan& plan, const Founders& founders);
/// No peer belongs to a cluster that this node cannot enter as a founder.
Findings check_not_formed(const render::Plan& plan, const Founders& founders,
                          const std::vector<etcd::PeerAnswer>& answers);
/// Whether any of the peers lists the founder with this peer URL as one that has started.
bool is_listed_as_started(const net::Url& founder, const std::vector<etcd::PeerAnswer>& answers);
/// The cluster that has formed has these founders as its members. Both lists hold peer URLs.
Findings check_founders(const net::Urls& members, const net::Urls& expected, const net::Names& names);

/// Whether the member runs what this config renders, but for the seal. Only such a config may pass for its layer.
bool renders_member(const supervisor::Format& format, const member::Spec& rendered, const member::Spec& installed);
/// Whether an init with these `phases` has nothing to found, since the node has a member of its own.
bool is_founded(const NodeView& node, const member::Spec& rendered, const Strings& phases);
member::Spec sealed(const supervisor::Format& format, const member::Spec& member);

}  // namespace etcdboot::phases
