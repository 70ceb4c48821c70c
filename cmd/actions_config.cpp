// The `config` commands.
#include <fmt/core.h>

#include "cmd/actions.hpp"
#include "cmd/requests.hpp"
#include "cmd/terminal.hpp"
#include "lib/config/write.hpp"
#include "lib/doc/yaml.hpp"
#include "lib/flags/table.hpp"
#include "lib/member/secrets.hpp"
#include "phases/config/explain.hpp"
#include "phases/config/stored.hpp"

namespace etcdboot::cmd {
namespace {

using doc::Value;

std::string shown_flag_name(const std::string& name) {
  return text::replace_all(name, flags::gate_prefix, "feature-gates:");
}

Value describe_flag(const std::string& name, const std::string& value, const Origin& origin) {
  auto item =
      Value::map({{"name", shown_flag_name(name)}, {"value", flags::masked(name, value)}, {"source", origin.source}});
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
    item.slot("notes") = Value::list();
    for (const auto& note : setting.notes) item.slot("notes").push(note.text);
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

std::string print_displaced(const flags::Displaced& flag) {
  return fmt::format("{}={}  ({})", shown_flag_name(flag.name), flags::masked(flag.name, flag.value),
                     flag.origin.str());
}

std::string print_setting(const std::string& name, const flags::Setting& setting) {
  auto lines = fmt::format("{}={}  ({})\n", setting.variable ? flags::variable_of(name) : "--" + shown_flag_name(name),
                           flags::masked(name, setting.value), setting.origin.str());
  for (const auto& loser : setting.displaced) lines += "    displaces " + print_displaced(loser) + "\n";
  for (const auto& note : setting.notes) {
    if (note.kind != flags::Note::Kind::displacement) lines += "    " + note.text + "\n";
  }
  return lines;
}

std::string print_explanation(const render::Plan& plan) {
  const auto& image = plan.image;
  auto lines = fmt::format("name     {}\naddress  {}  ({})\n{:<8} {}  ({})\n\n", plan.machine.name,
                           plan.machine.address.str(), plan.machine.address_origin.str(),
                           image.reference.starts_with('/') ? "binary" : "image", image.reference, image.origin.str());
  for (const auto& [name, setting] : plan.settings.flags) lines += print_setting(name, setting);
  for (const auto& each : plan.settings.dropped)
    lines += fmt::format("dropped {}: {}\n", print_displaced(each.flag), each.reason);
  return lines;
}

phases::ExplainRequest explain_request(const Call& call) {
  const auto& arguments = call.arguments;
  return {.config = config_in(arguments),
          .target = target_in(call, phases::Fallback::none),
          .as_join = arguments.has("join")};
}

}  // namespace

Output run_config_validate(const Call& call) {
  const auto diagnostics = phases::validate_config(call.world, explain_request(call));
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
  if (diagnostics.problems.empty()) return {"The config is valid.\n", report};
  return {.data = report, .status = Exit::invalid, .errors = diagnostics.problems};
}

Output run_config_explain(const Call& call) {
  const auto plan = phases::explain_config(call.world, explain_request(call));
  return {print_explanation(plan), describe_plan(plan)};
}

Output run_config_view(const Call& call) {
  const auto stored = phases::view_config(call.world, target_in(call));
  return yaml_document(config::to_value(call.arguments.has("show-secrets") ? stored : member::without_secrets(stored)));
}

Output run_config_upload(const Call& call) {
  const auto& arguments = call.arguments;
  const auto report = phases::upload_config(call.world, {.config = config_in(arguments),
                                                         .target = target_in(call),
                                                         .controls = controls_in(arguments),
                                                         .replaces = arguments.has("replace")});
  const auto stored = config::to_value(member::without_secrets(report.config));
  return {doc::to_yaml(stored), Value::map({{"config", stored}})};
}

}  // namespace etcdboot::cmd
