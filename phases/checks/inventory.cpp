#include "phases/checks/inventory.hpp"

#include <fmt/core.h>

namespace etcdboot::phases {

Findings check_inventory(const Inventory& inventory) {
  const auto* fix = "check that this host's DNS server answers, then run the command again";
  if (!inventory.fault.empty()) {
    return {{ProblemId::discovery_srv, Severity::guard, inventory.source,
             "the look-up of " + inventory.source + " failed: " + inventory.fault, fix}};
  }
  for (const auto& [name, answer] : inventory.names.answers) {
    if (answer.is_unknown)
      return {{ProblemId::dns, Severity::guard, name, "the look-up of " + name + " failed: " + answer.fault, fix}};
  }
  return {};
}

etcd::Id cluster_in(const std::vector<etcd::PeerAnswer>& answers) {
  const auto* first = first_where(answers, [](const etcd::PeerAnswer& answer) { return answer.list.cluster_id != 0; });
  return first != nullptr ? first->list.cluster_id : 0;
}

Findings check_one_cluster(const std::vector<etcd::PeerAnswer>& answers) {
  std::vector<etcd::Id> ids;
  Strings places;
  for (const auto& answer : answers) {
    if (answer.list.cluster_id == 0) continue;
    add_once(ids, answer.list.cluster_id);
    places.push_back(etcd::to_string(answer.list.cluster_id) + " at " + answer.url.str());
  }
  if (ids.size() < 2) return {};
  return {{ProblemId::two_clusters, "cluster", "more than one cluster answers: " + text::join(places, ", "),
           "correct the records; or run `etcdboot reset --local` on the nodes of the cluster that is not to stay"}};
}

std::string silent_peers(const std::vector<etcd::PeerAnswer>& answers) {
  Strings silent;
  for (const auto& answer : answers) {
    if (!answer.fault.empty() && answer.announcement.kind != etcd::Announcement::Kind::empty)
      silent.push_back(answer.url.str() + ": " + answer.fault);
  }
  return text::join(silent, "; ");
}

Findings check_same_ca(const std::vector<etcd::PeerAnswer>& answers) {
  const auto* refusal = first_where(answers, [](const etcd::PeerAnswer& answer) { return answer.is_refusal; });
  if (refusal == nullptr) return {};
  return {
      {ProblemId::wrong_ca, refusal->url.str(),
       fmt::format("{} and this host do not accept each other's certificates: {}", refusal->url.str(), refusal->fault),
       "give this host the cluster's CA; if it has that, check the clocks, that the name leads to the right machine, "
       "and `etcdboot certs check-expiration` there"}};
}

Finding no_member_answers(const Inventory& inventory, const std::vector<etcd::PeerAnswer>& answers) {
  if (const auto refused = check_same_ca(answers); !refused.empty()) return refused.front();
  const auto silent = silent_peers(answers);
  return {ProblemId::discovery_srv, Severity::guard, inventory.source,
          inventory.source + " name no member that answers" + (silent.empty() ? "" : ": " + silent),
          "correct the records, or name a member as ENDPOINT"};
}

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
