#include "phases/config/explain.hpp"

#include "lib/backup/recipients.hpp"
#include "lib/render/machine.hpp"
#include "phases/checks/saved_inputs.hpp"
#include "phases/config/stored.hpp"
#include "phases/engine/checker.hpp"
#include "phases/steps/member_config.hpp"

namespace etcdboot::phases {
namespace {

using Kind = config::Node::Kind;

// What the files are for: init, join or both.
std::vector<Kind> kinds_in(const ExplainRequest& request, const UserConfig& user) {
  if (request.as_join) return {Kind::join};
  std::vector<Kind> kinds;
  for (const auto kind : {Kind::init, Kind::join}) {
    for (const auto& node : user.inputs().nodes) {
      if (node.kind == kind && !node.source.empty()) add_once(kinds, kind);
    }
  }
  return kinds.empty() ? std::vector{Kind::init} : kinds;
}

render::Plan plan_from_files(const World& world, UserConfig user, Kind kind, Diagnostics& diagnostics) {
  user.keep_nodes([&](const config::Node& node) { return node.kind == kind; });
  layers::read_node_settings(world.files, user);
  const auto facts = world.facts();
  auto inputs = user.inputs();
  inputs.may_be_elsewhere = true;
  if (kind == Kind::join) inputs.membership.stage = flags::Stage::join;
  // A machine with no network, such as a build job's, can still judge the files.
  if (!facts.default_address && !names_an_address(inputs)) {
    Diagnostics ignored;
    inputs.likely_address = render::choose_machine(inputs, facts, ignored).address;
  }
  auto plan = render::render(inputs, facts, user.diagnostics);
  for (const auto& problem : user.diagnostics.problems)
    diagnostics.refuse(problem.origin, problem.what, problem.fix, problem.id);
  append(diagnostics.notices, user.diagnostics.notices);
  return plan;
}

render::Plan plan_from_member(const World& world, const ExplainRequest& request, NodeView node, UserConfig user,
                              OnLoss on_loss, Diagnostics& diagnostics) {
  narrow_to_member(world, user);
  if (const auto failure = refresh_shared_config(world, node, request.target))
    world.events.warn(std::string("using this node's saved copy of the stored config: ") + failure->what());
  diagnostics = user.diagnostics;
  adopt_if_unknown(node, diagnostics, on_loss);
  return render::render(saved_inputs(node, user, nullptr).inputs, node.facts, diagnostics);
}

// The member on this host, if the command is about it.
std::optional<NodeView> member_meant(const World& world, const ExplainRequest& request) {
  const bool has_files = !request.config.files.empty();
  if (request.as_join) return std::nullopt;
  const Checker checker(world, {});
  if (!world.files.exists(world.supervisor.file()) || (has_files && !checker.can_read_node())) return std::nullopt;
  auto node = checker.observer.node();
  return !has_files || node.state.layer ? std::optional(std::move(node)) : std::nullopt;
}

}  // namespace

Diagnostics validate_config(const World& world, const ExplainRequest& request) {
  Diagnostics diagnostics;
  const auto user = layers::read_user_config(world.files, request.config);
  backup::check_plugins(user.inputs().clusters, world.system, diagnostics);
  if (const auto node = request.config.files.empty() ? member_meant(world, request) : std::nullopt) {
    plan_from_member(world, request, *node, user, OnLoss::refuse, diagnostics);
  } else if (request.config.files.empty()) {
    throw Error(Exit::invalid, "there is nothing to validate: no --config is given, and this host has no member",
                "pass --config FILE");
  } else {
    for (const auto kind : kinds_in(request, user)) plan_from_files(world, user, kind, diagnostics);
  }
  return diagnostics;
}

render::Plan explain_config(const World& world, const ExplainRequest& request) {
  Diagnostics diagnostics;
  const auto node = member_meant(world, request);
  const auto user = layers::read_user_config(world.files, request.config);
  const auto documents = user.inputs().nodes;
  const bool is_about_member = node && std::all_of(documents.begin(), documents.end(), [&](const config::Node& each) {
                                 return !each.name || is_own_name(*node, each.name.value);
                               });
  if (is_about_member) world.events.step("explaining this node's member, as `apply` would render it");
  auto plan = is_about_member ? plan_from_member(world, request, *node, user, OnLoss::warn, diagnostics)
                              : plan_from_files(world, user, kinds_in(request, user).front(), diagnostics);
  // The report shows what was dropped, translated or rewritten.
  std::erase_if(diagnostics.notices, [](const Notice& notice) { return !notice.warning; });
  world.events.report(diagnostics);
  return plan;
}

}  // namespace etcdboot::phases
