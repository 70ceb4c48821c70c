#include "phases/checks/slots.hpp"

#include "phases/checks/saved_inputs.hpp"

namespace etcdboot::phases {

bool take_from_slot(UserConfig& user, const Inventory& inventory, const render::Plan& draft, const host::Facts& facts) {
  const auto given = user.inputs();
  const Origin origin{"this node's slot"};
  auto& typed = user.parts.back().documents.nodes.back();
  const auto address = inventory.address_on(facts);
  if (address && *address != draft.machine.address && !names_an_address(given)) {
    typed.etcd.advertise_address = {address->str(), origin};
    return true;
  }
  const auto slots = inventory.slots_of(draft.member());
  const bool has_other_name =
      slots.size() == 1 && net::is_node_name(slots.front().name) && slots.front().name != draft.member().name();
  if (!has_other_name || render::highest(given, &config::Node::name)) return false;
  typed.name = {slots.front().name, origin};
  return true;
}

}  // namespace etcdboot::phases
