#include "lib/flags/merge.hpp"

#include <fmt/core.h>

#include "lib/flags/table.hpp"

namespace etcdboot::flags {
namespace {

Strings gate_names(const Settings& settings) {
  Strings names;
  for (const auto& [name, setting] : settings.flags) {
    if (name.starts_with(gate_prefix)) names.push_back(name);
  }
  return names;
}

void remove_flag(Settings& settings, const Setting& removal) {
  auto names = removal.name == "feature-gates" ? gate_names(settings) : Strings{};
  names.push_back(removal.name);
  for (const auto& name : names) {
    const auto* old = settings.find(name);
    if (old == nullptr || old->layer == removal.layer) continue;
    settings.dropped.push_back({{name, old->value, removal.origin}, "an empty value removes it"});
    settings.flags.erase(name);
  }
}

void set_flag(Settings& settings, const Change& change, Variables& variables) {
  auto setting = change.setting;
  if (const auto* old = settings.find(setting.name)) {
    if (change.method == config::MergeMethod::append) setting.value = old->value + setting.value;
    if (change.method == config::MergeMethod::prepend) setting.value += old->value;
    if (change.method != config::MergeMethod::replace) append(setting.notes, old->notes);
    if (old->variable != setting.variable && !setting.name.starts_with(gate_prefix)) {
      const auto as = [](const Setting& each) { return each.variable ? variable_of(each.name) : "--" + each.name; };
      setting.notes.push_back(
          {fmt::format("{} displaces {} ({}); etcd exits if it gets both", as(setting), as(*old), old->origin.str()),
           Note::Kind::displacement});
    }
    setting.displace(*old);
  }
  const auto effective =
      setting.value_from.is_null() ? variables.expand(setting.value) : variables.value_from(setting.value_from);
  setting.opaque = !effective;
  setting.effective = effective.value_or("");
  settings.flags[change.setting.name] = std::move(setting);
}

}  // namespace

void merge(Settings& settings, const Changes& changes, Variables& variables) {
  for (const auto& change : changes.flags) {
    if (change.removes()) {
      remove_flag(settings, change.setting);
    } else {
      set_flag(settings, change, variables);
    }
  }
  for (const auto& env : changes.variables) settings.variables.insert_or_assign(env.name, env);
}

void choose_bootstrap(Settings& settings, Diagnostics& diagnostics) {
  std::vector<Setting> methods;
  for (const auto& name : bootstrap_flags()) {
    if (const auto* setting = settings.find(name)) methods.push_back(*setting);
  }
  std::stable_sort(methods.begin(), methods.end(),
                   [](const Setting& a, const Setting& b) { return a.layer > b.layer; });
  for (std::size_t i = 1; i < methods.size(); ++i) {
    const auto& loser = methods[i];
    if (loser.layer == methods[i - 1].layer) {
      diagnostics.refuse_by_rule(
          ProblemId::rule_b1, loser.origin,
          fmt::format("{} and {} ({}) are two ways to bootstrap in one layer; etcd exits if it gets both",
                      loser.shown(), methods[i - 1].shown(), methods[i - 1].origin.str()),
          "remove one of them");
    }
    auto& winner = settings.flags.at(methods[0].name);
    winner.displace(loser);
    winner.notes.push_back({fmt::format("{} displaces {} ({}): etcd takes one way to bootstrap", winner.name,
                                        loser.shown(), loser.origin.str()),
                            Note::Kind::displacement});
    settings.flags.erase(loser.name);
    const auto* token = settings.find("discovery-token");
    if (loser.name == "discovery-endpoints" && token != nullptr && token->layer < winner.layer) {
      settings.drop("discovery-token", "it belongs to discovery-endpoints, which is displaced");
    }
  }
}

void fold_gates(Settings& settings) {
  auto names = gate_names(settings);
  // A value that only the kubelet can expand could not be split into gates. It goes last, where etcd lets it win.
  if (settings.has("feature-gates")) names.emplace_back("feature-gates");
  if (names.empty()) return;
  Setting folded = settings.flags.at(names[0]);
  Strings pairs;
  std::vector<Note> notes;
  std::vector<Displaced> displaced;
  for (const auto& name : names) {
    const auto gate = std::move(settings.flags.extract(name).mapped());
    pairs.push_back(name == "feature-gates" ? gate.value : name.substr(gate_prefix.size()) + "=" + gate.value);
    append(notes, gate.notes);
    append(displaced, gate.displaced);
    if (gate.layer >= folded.layer) folded = gate;
  }
  folded.name = "feature-gates";
  if (folded.value_from.is_null()) folded.rewrite(text::join(pairs, ","));
  folded.notes = std::move(notes);
  folded.displaced = std::move(displaced);
  settings.flags["feature-gates"] = std::move(folded);
}

}  // namespace etcdboot::flags
