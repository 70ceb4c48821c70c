// `config validate` and `config explain`.
#include "lib/flags/table.hpp"
#include "lib/render/machine.hpp"
#include "phases/commands.hpp"
#include "phases/common/recall.hpp"

namespace etcdboot::phases {
namespace {

using doc::Value;
using Kind = config::Node::Kind;

Value describe_flag(const std::string& name, const std::string& value, const Origin& origin) {
  auto item = Value::map({{"name", text::replace_all(name, flags::gate_prefix, "feature-gates:")},
                          {"value", flags::masked(name, value)},
                          {"source", origin.source}});
  if (origin.line > 0) item.slot("line") = origin.line;
  return item;
}

Value describe_plan(const render::Plan& plan) {
  const auto place = [](const std::string& value, const Origin& origin) {
    auto item = describe_flag("", value, origin);
    item.erase("name");
    return item;
  };
  auto report = Value::map({{"name", plan.machine.name},
                            {"address", place(plan.machine.address.str(), plan.machine.address_origin)},
                            {"image", place(plan.image.reference, plan.image.origin)},
                            {"flags", Value::list()},
                            {"dropped", Value::list()}});
  for (const auto& [name, setting] : plan.settings.flags) {
    auto item = describe_flag(name, setting.value, setting.origin);
    if (setting.variable) item.slot("variable") = flags::variable_of(name);
    item.slot("notes") = setting.notes;
    item.slot("displaced") = Value::list();
    for (const auto& loser : setting.displaced)
      item.slot("displaced").push(describe_flag(loser.name, loser.value, loser.origin));
    report.slot("flags").push(std::move(item));
  }
  for (const auto& each : plan.settings.dropped) {
    auto item = describe_flag(each.flag.name, each.flag.value, each.flag.origin);
    item.slot("reason") = each.reason;
    report.slot("dropped").push(std::move(item));
  }
  return report;
}

// What the files are for: init, join or both.
std::vector<Kind> kinds_in(const Run& run, const Given& given) {
  if (run.options.as_join) return {Kind::join};
  std::vector<Kind> kinds;
  for (const auto kind : {Kind::init, Kind::join}) {
    for (const auto& node : given.inputs().nodes) {
      if (node.kind == kind && !node.source.empty()) add_once(kinds, kind);
    }
  }
  return kinds.empty() ? std::vector{Kind::init} : kinds;
}

render::Plan plan_from_files(Run& run, Given given, Kind kind, Diagnostics& diagnostics) {
  given.keep_nodes([&](const config::Node& node) { return node.kind == kind; });
  read_run_settings(run, given);
  auto inputs = given.inputs();
  inputs.may_be_elsewhere = true;
  inputs.allow_unknown_flags = run.ignores("UnknownFlag");
  if (kind == Kind::join) inputs.membership.stage = flags::Stage::join;
  // A machine with no network, such as a build job's, can still judge the files.
  if (!run.facts().default_address && !names_an_address(inputs)) {
    Diagnostics trial;
    inputs.likely_address = render::choose_machine(inputs, run.facts(), trial).address;
  }
  auto plan = render::render(inputs, run.facts(), given.diagnostics);
  for (const auto& problem : given.diagnostics.problems) diagnostics.refuse(problem.origin, problem.what, problem.fix);
  append(diagnostics.notices, given.diagnostics.notices);
  return plan;
}

render::Plan plan_from_member(Run& run, Local local, const Given& given, Diagnostics& diagnostics) {
  auto client = client_for(run, local);
  try {
    refresh_shared_config(run, local, &client);
  } catch (const etcd::Failure& failure) {
    run.warn(std::string("using this node's saved copy of the stored config: ") + failure.what());
    refresh_shared_config(run, local, nullptr);
  }
  adopt_if_unknown(run, local);
  diagnostics = given.diagnostics;
  return render::render(recall(run, local, given, nullptr).inputs, run.facts(), diagnostics);
}

// The member on this host, if the command is about it.
std::optional<Local> member_meant(Run& run, bool also_with_files) {
  const bool has_files = !run.options.configs.empty();
  if (run.options.as_join || (has_files && !also_with_files)) return std::nullopt;
  if (!run.files.exists(manifest::file) || (has_files && !host::is_root() && !run.files.is_rooted()))
    return std::nullopt;
  auto local = inspect_node(run);
  return !has_files || local.state.layer ? std::optional(std::move(local)) : std::nullopt;
}

}  // namespace

Report validate_config(Run& run) {
  Diagnostics diagnostics;
  if (const auto local = member_meant(run, false)) {
    plan_from_member(run, *local, read_given_for_member(run, *local), diagnostics);
  } else if (run.options.configs.empty()) {
    throw Error(Exit::invalid, "there is nothing to validate: no --config is given, and this host has no member",
                "pass --config FILE");
  } else {
    const auto given = read_documents(run);
    for (const auto kind : kinds_in(run, given)) plan_from_files(run, given, kind, diagnostics);
  }
  if (run.options.output != "json") run.settle(diagnostics);
  auto report =
      Value::map({{"valid", diagnostics.problems.empty()}, {"problems", Value::list()}, {"notices", Value::list()}});
  for (const auto& problem : diagnostics.problems) {
    report.slot("problems")
        .push(Value::map({{"source", problem.origin.source},
                          {"line", problem.origin.line},
                          {"message", problem.what},
                          {"fix", problem.fix}}));
  }
  for (const auto& notice : diagnostics.notices) {
    report.slot("notices").push(Value::map({{"source", notice.origin.source},
                                            {"line", notice.origin.line},
                                            {"message", notice.what},
                                            {"warning", notice.warning}}));
  }
  return {report, diagnostics.problems.empty() ? Exit::ok : Exit::invalid};
}

Report explain_config(Run& run) {
  Diagnostics diagnostics;
  const auto local = member_meant(run, true);
  auto given = read_documents(run);
  const auto nodes = given.inputs().nodes;
  const auto is_foreign = [&](const config::Node& node) {
    return node.name && local && !is_own_name(run, *local, node.name.value);
  };
  const bool is_about_member = local && std::none_of(nodes.begin(), nodes.end(), is_foreign);
  if (is_about_member) {
    run.say("explaining this node's member, as `apply` would render it");
    keep_own_documents(run, *local, given);
  }
  const auto plan = is_about_member ? plan_from_member(run, *local, given, diagnostics)
                                    : plan_from_files(run, given, kinds_in(run, given).front(), diagnostics);
  // The report shows what was dropped, translated or rewritten.
  std::erase_if(diagnostics.notices, [](const Notice& notice) { return !notice.warning; });
  run.settle(diagnostics);
  return {describe_plan(plan)};
}

}  // namespace etcdboot::phases
