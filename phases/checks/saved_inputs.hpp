#pragma once

#include "lib/cluster/survey.hpp"
#include "lib/cluster/trust.hpp"
#include "lib/render/render.hpp"
#include "phases/views/node.hpp"

/// From the user's config, and what a node remembers, to the inputs of a rendering.
namespace etcdboot::phases {

/// If the files have problems, throws them with all else that shows without the cluster.
void raise_file_problems(const UserConfig& user, const host::Facts& facts);
/// Renders, adding to the problems of the files those that do not merely follow from them.
render::Plan render_after(const render::Inputs& inputs, const host::Facts& facts, Diagnostics& diagnostics);

/// Drops each document that describes another node.
void keep_own_documents(const NodeView& node, UserConfig& user);
bool is_own_name(const NodeView& node, const std::string& name);

/// What to do about a hand edit that cannot be kept. Such an edit must not stop a command that only looks, or that
/// recovers from a disaster.
enum class OnLoss { refuse, warn };
/// Gives the node's state a layer if it has none, by adopting its member. Returns what was adopted.
Strings adopt_if_unknown(NodeView& node, Diagnostics& diagnostics, OnLoss on_loss = OnLoss::refuse);
void forget_address(node::OwnLayer& layer);
/// Adds to `etcd` the flags that keep the data where `member` has it.
void pin_data(config::LocalEtcd& etcd, const member::Spec& member, const Origin& origin = {});

struct SavedInputs {
  render::Inputs inputs;
  /// The state to save once the member runs with these inputs.
  node::State next;
};
enum class LostAddress { refuse, detect_anew };
/// For a member that exists: the shared config, the node's layer and what is given now. `health` is the member as the
/// cluster lists it, if that is known. `trust` is a record that the node is about to take up.
SavedInputs saved_inputs(const NodeView& node, const UserConfig& user, const cluster::MemberHealth* health,
                         LostAddress lost = LostAddress::refuse, const cluster::Trust& trust = {});

}  // namespace etcdboot::phases
