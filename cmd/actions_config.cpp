// The `config` commands.
#include "cmd/actions.hpp"
#include "cmd/requests.hpp"
#include "cmd/terminal.hpp"
#include "lib/config/write.hpp"
#include "lib/flags/table.hpp"
#include "phases/config/explain.hpp"
#include "phases/config/stored.hpp"

namespace etcdboot::cmd {
namespace {

using doc::Value;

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

phases::ExplainRequest explain_request(const Arguments& arguments) {
  return {config_in(arguments), target_in(arguments), arguments.has("join")};
}

}  // namespace

Output run_config_validate(const Call& call) {
  const auto diagnostics = phases::validate_config(call.world, explain_request(call.arguments));
  if (!call.terminal.prints_json()) call.terminal.report(diagnostics);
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
  return {report, {}, false, diagnostics.problems.empty() ? Exit::ok : Exit::invalid, diagnostics.problems};
}

Output run_config_explain(const Call& call) {
  return {describe_plan(phases::explain_config(call.world, explain_request(call.arguments)))};
}

Output run_config_view(const Call& call) {
  return {config::to_value(phases::view_config(call.world, target_in(call.arguments)))};
}

Output run_config_upload(const Call& call) {
  const auto& arguments = call.arguments;
  const auto report = phases::upload_config(
      call.world, {config_in(arguments), target_in(arguments), controls_in(arguments), arguments.has("replace")});
  return {Value::map({{"config", config::to_value(report.config)}}), report.outcome};
}

}  // namespace etcdboot::cmd
