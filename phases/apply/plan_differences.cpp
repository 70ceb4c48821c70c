#include "phases/apply/plan_differences.hpp"

#include <set>

#include "lib/doc/json.hpp"
#include "lib/doc/yaml.hpp"
#include "lib/flags/expand.hpp"
#include "lib/flags/table.hpp"
#include "lib/member/secrets.hpp"

namespace etcdboot::phases {
namespace {

// Shows a value on one line, and so that spaces at its ends are visible.
std::string shown_text(const std::string& value, const doc::Value& source) {
  if (!source.is_null()) return "from " + doc::to_flow_yaml(source);
  return text::is_printable(value) && value == text::trim(value) ? value : doc::quote_json(value);
}

std::optional<std::string> shown_value(const flags::Setting* setting) {
  if (setting == nullptr) return std::nullopt;
  return shown_text(flags::masked(setting->name, setting->value), setting->value_from);
}

std::optional<std::string> shown_variable(const flags::Settings& settings, const std::string& name) {
  if (!settings.variables.contains(name)) return std::nullopt;
  const auto& env = settings.variables.at(name);
  const auto is_secret_with_it = [&](const auto& flag) {
    const auto& value = flag.second.value;
    return flags::masked(flag.first, value) != value && contains(flags::referenced_variables(value), name);
  };
  const bool is_secret = first_where(settings.flags, is_secret_with_it) != nullptr;
  return shown_text(is_secret ? member::hidden : member::without_secrets(name, env.value), env.value_from);
}

template <class Map>
std::set<std::string> keys_of(const Map& a, const Map& b) {
  std::set<std::string> keys;
  for (const auto* map : {&a, &b}) {
    for (const auto& entry : *map) keys.insert(entry.first);
  }
  return keys;
}

}  // namespace

std::vector<Difference> list_differences(const supervisor::Format& format, const member::Spec& installed,
                                         const render::Plan& plan) {
  const auto& before = installed.settings();
  const auto& after = plan.member().settings();
  std::vector<Difference> changes;
  const auto& terms = plan.member().terms();
  if (installed.file() != plan.member().file())
    changes.push_back({"member", "supervisor", installed.terms().supervisor, terms.supervisor});
  if (installed.image() != plan.member().image())
    changes.push_back({"image", terms.source, installed.image(), plan.member().image(), plan.image.origin});
  for (const auto& name : keys_of(before.flags, after.flags)) {
    const auto* old = before.find(name);
    const auto* fresh = after.find(name);
    if (old != nullptr && fresh != nullptr && old->value == fresh->value && old->variable == fresh->variable &&
        old->value_from == fresh->value_from)
      continue;
    changes.push_back({"flag", name, shown_value(old), shown_value(fresh), plan.settings.origin_of({name})});
  }
  for (const auto& name : keys_of(before.variables, after.variables)) {
    const auto old = before.variables.find(name);
    const auto fresh = after.variables.find(name);
    if (old != before.variables.end() && fresh != after.variables.end() && old->second.value == fresh->second.value &&
        old->second.value_from == fresh->second.value_from)
      continue;
    auto& change =
        changes.emplace_back(Difference{"variable", name, shown_variable(before, name), shown_variable(after, name)});
    if (plan.settings.variables.contains(name)) change.origin = plan.settings.variables.at(name).origin;
  }
  for (const auto& part : format.other_differences(installed, plan.member()))
    changes.push_back({terms.kind, part.name, part.before, part.after});
  return changes;
}

}  // namespace etcdboot::phases
