#pragma once

#include "phases/views/world.hpp"

namespace etcdboot::phases {

/// Where a config says that the members are: the SRV records, or `initial-cluster`. Each entry is a slot.
struct Inventory {
  /// The source as a message names it; "" if the config has neither SRV records nor `initial-cluster`.
  std::string source = {};
  /// A slot from SRV has no name.
  std::vector<flags::Peer> slots = {};
  /// Why the SRV records are not known, or "".
  std::string fault = {};
  /// Where the slots lead.
  net::Names names = {};

  net::Urls urls() const;
  /// The slot that has the member's name, or else those that lead to its peer URLs.
  std::vector<flags::Peer> slots_of(const member::Spec& member) const;
  /// The URLs of the member's one slot, if they lead to the member.
  net::Urls own_urls(const member::Spec& member) const;
  net::Urls other_urls(const member::Spec& member) const;
  /// The one address of this host's that a slot leads to.
  std::optional<net::Ip> address_on(const host::Facts& facts) const;
};

/// `settings` are a founder's.
Inventory observe_inventory(const World& world, const flags::Settings& settings);
/// Adds to `names` those hosts of `urls` that it lacks.
void look_up_more(const World& world, net::Names& names, net::Urls urls);

}  // namespace etcdboot::phases
