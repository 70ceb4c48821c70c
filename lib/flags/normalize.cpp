#include <fmt/core.h>

#include "lib/flags/merge.hpp"
#include "lib/flags/table.hpp"
#include "lib/text/units.hpp"

namespace etcdboot::flags {
namespace {

// etcd takes a space after a comma for part of the next item.
std::string tidy_list(const std::string& name, const std::string& value) {
  const auto* spec = find_spec(name);
  if (spec == nullptr || (spec->type != "urls" && spec->type != "list") || !text::has(value, " ")) return value;
  if (name.ends_with("allowed-cn")) return value;
  auto items = text::split(value, ',');
  for (auto& item : items) {
    const auto pair = text::cut(item, "=");
    item = pair.found ? text::trim(pair.before) + "=" + text::trim(pair.after) : text::trim(item);
  }
  return text::join(items, ",");
}

// `debug` became `log-level`, with other values.
void translate_debug(Setting& setting, const Release& release) {
  if (!release || exists(setting.name, release)) return;
  const auto on = text::parse_go_bool(setting.value);
  if (setting.name == "debug" && on) {
    setting.name = "log-level";
    setting.value = *on ? "debug" : "info";
  } else if (setting.name == "log-level" && (setting.value == "debug" || setting.value == "info")) {
    setting.name = "debug";
    setting.value = setting.value == "debug" ? "true" : "false";
  }
}

class Normalizer {
 public:
  Normalizer(Scope scope, int rank, const Context& context, Diagnostics& diagnostics)
      : rank_(rank), context_(context), diagnostics_(diagnostics) {
    changes_.scope = scope;
  }

  void add_arg(const config::Arg& arg) {
    if (!arg.name.starts_with(gate_prefix)) return add(start(arg.name, arg.value, arg.origin, arg.method));
    diagnostics_.refuse(arg.origin, text::quote(arg.name) + " is not an etcd flag", "set gates with feature-gates");
  }

  void add_env(config::Env env) {
    if (const auto flag = flag_of(env.name); !flag.empty()) {
      auto change = start(flag, env.value, env.origin, config::MergeMethod::replace);
      change.setting.variable = true;
      change.setting.value_from = env.value_from;
      return add(std::move(change));
    }
    if (text::upper(env.name).starts_with("ETCD_") && env.name != "ETCD_UNSUPPORTED_ARCH") {
      const auto meant = text::closest(text::replace_all(text::lower(env.name.substr(5)), "_", "-"), names_in({}));
      diagnostics_.warn(env.origin, fmt::format("etcd does not read the variable {}{}", env.name,
                                                meant.empty() ? "" : "; did you mean " + variable_of(meant) + "?"));
    }
    env.value = expand_placeholders(env.value, context_.machine);
    if (const auto left = find_placeholder(env.value); text::has(left, "node."))
      diagnostics_.warn(env.origin,
                        text::quote(left) + " stays as it is; the placeholders are {node.ip} and {node.name}");
    changes_.variables.push_back(std::move(env));
  }

  Changes finish() { return std::move(changes_); }

 private:
  std::string expand(const std::string& value, const Origin& origin) {
    auto expanded = expand_placeholders(value, context_.machine);
    if (const auto left = find_placeholder(expanded); !left.empty()) {
      diagnostics_.refuse(origin, text::quote(left) + " is not a placeholder", "write {node.ip} or {node.name}");
    }
    return expanded;
  }

  Change start(const std::string& name, const std::string& value, const Origin& origin, config::MergeMethod method) {
    const auto tidy = tidy_list(name, value);
    Change change{{name, expand(tidy, origin), "", origin, changes_.scope, rank_}, method};
    if (!contains(advertise_flags(), name)) return change;
    for (const auto& item : text::list_items(tidy)) {
      const auto url = net::Url::parse(expand_placeholders(item, context_.machine));
      if (url && text::has(item, "{node.")) change.placeholder_hosts.push_back(url->host);
    }
    return change;
  }

  void add(Change change) {
    const auto& setting = change.setting;
    if (setting.name != "feature-gates" || change.removes() || !setting.value_from.is_null() ||
        text::has(setting.value, "$(")) {
      return record(std::move(change));
    }
    for (const auto& item : text::list_items(setting.value)) {
      const auto pair = text::cut(item, "=");
      if (pair.after.empty()) {
        diagnostics_.refuse_by_rule(ProblemId::rule_v4, setting.origin,
                                    "feature-gates has " + text::quote(item) + " with no value",
                                    "write " + text::printable(pair.before) + "=true or =false");
        continue;
      }
      Change gate{{std::string(gate_prefix) + pair.before, pair.after, "", setting.origin, setting.scope, rank_}};
      gate.setting.variable = setting.variable;
      record(std::move(gate));
    }
  }

  void record(Change change) {
    auto& setting = change.setting;
    const auto typed_name = setting.name;
    const auto typed = show(setting.name, setting.value);
    translate_debug(setting, context_.release);
    setting.name = translate(setting.name, context_.release);
    if (setting.name != typed_name && setting.scope != Scope::defaults) {
      setting.notes.push_back({fmt::format("{} is written as {} for etcd {}", typed, show(setting.name, setting.value),
                                           context_.release->str())});
    }
    if (change.removes() && find_spec(setting.name) == nullptr) {
      diagnostics_.warn(setting.origin,
                        text::quote(setting.name) + " has no value and is not an etcd flag; it is ignored");
    }
    const auto [place, fresh] = places_.emplace(setting.name, changes_.flags.size());
    if (fresh) return changes_.flags.push_back(std::move(change));
    supersede(changes_.flags[place->second], std::move(change));
  }

  void supersede(Change& earlier, Change later) {
    const auto& old = earlier.setting;
    if (old.variable != later.setting.variable && !earlier.removes() && !later.removes()) {
      diagnostics_.refuse_by_rule(ProblemId::rule_p5, later.setting.origin,
                                  fmt::format("{} is set both as a flag and as {} (see {}); etcd exits if it gets both",
                                              old.name, variable_of(old.name), old.origin.str()),
                                  "keep one of the two");
    } else if (old.variable != later.setting.variable && later.removes()) {
      return;  // kubeadm users avoid that clash by removing the flag and setting its variable, or the reverse.
    } else if (!earlier.removes()) {
      later.setting.displace(old);
      if (old.value != later.setting.value) {
        later.setting.notes.push_back({fmt::format("{} is given more than once; the last wins over {} ({})", old.name,
                                                   show(old.name, old.value), old.origin.str())});
      }
    }
    earlier = std::move(later);
  }

  int rank_;
  const Context& context_;
  Diagnostics& diagnostics_;
  Changes changes_;
  std::map<std::string, std::size_t> places_;
};

}  // namespace

Changes normalize(const Layer& layer, int rank, const Context& context, Diagnostics& diagnostics) {
  Normalizer normalizer(layer.scope, rank, context, diagnostics);
  for (const auto& arg : layer.args) normalizer.add_arg(arg);
  for (const auto& env : layer.envs) normalizer.add_env(env);
  return normalizer.finish();
}

}  // namespace etcdboot::flags
