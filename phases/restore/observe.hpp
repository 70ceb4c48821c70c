#pragma once

#include "phases/engine/executor.hpp"
#include "phases/restore/plan.hpp"
#include "phases/restore/restore.hpp"
#include "phases/steps/member_config.hpp"

/// What a restore and a recovery both look at.
namespace etcdboot::phases {

/// Observes the node, and warns of each file that cannot be read instead of failing.
NodeView observe_damaged_node(const World& world, const UserConfig& user);
/// The members that the node's database and its state name.
std::vector<etcd::Member> members_on_disk(const World& world, const NodeView& node);
/// The node as a founder with this stored config would be rendered, which tells where the slots are.
render::Plan draft_with_slots(const NodeView& node, const std::string& stored_config, const UserConfig& user);
/// Gives the plan its peer URLs, and says whether it takes the place of one of the `named` members.
void find_slot(const World& world, const NodeView& node, Inventory inventory, const std::vector<etcd::Member>& named,
               RestorePlan& plan);
/// The peer URLs of those of `named` that are not this node's. Their names go into the plan.
net::Urls note_other_members(const World& world, const NodeView& node, const std::vector<etcd::Member>& named,
                             RestorePlan& plan);
/// Tries the plan's certificates, and checks the host for `bytes` of new data.
void check_restore(Executor& executor, const NodeView& node, RestorePlan& plan,
                   const std::optional<cluster::Invite>& invite, std::uint64_t bytes, MissingCa missing_ca);
/// Asks the new member how it stands, and says what to do about the `former` ones.
RestoreReport report_of_restored(const Executor& executor, const Strings& former);

}  // namespace etcdboot::phases
