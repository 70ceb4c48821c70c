// Whether etcd can parse each flag.
#include <fmt/core.h>

#include "lib/flags/rules.hpp"
#include "lib/flags/table.hpp"
#include "lib/text/units.hpp"

namespace etcdboot::flags {
namespace {

const char* reason_to_forbid(const std::string& name) {
  if (name == "config-file") return "etcd would ignore every other flag";
  if (name == "force-new-cluster") return "left in a manifest or unit, it drops the other members at each restart";
  if (name == "proxy") return "etcd would run as a v2 proxy, not as a member";
  return name == "version" ? "etcd would print its version and exit" : nullptr;
}

std::string suggest_flag(const std::string& name, const Release& release) {
  if (const auto flag = flag_of(text::upper(name)); !flag.empty()) {
    return fmt::format("that is a variable's name; write the flag {}, or move it to extraEnvs", flag);
  }
  if (const auto pair = text::cut(name, "="); pair.found)
    return "give the name " + pair.before + " and its value apart";
  const auto meant = text::closest(text::replace_all(name, "_", "-"), names_in({}));
  if (meant.empty()) return "remove it; for a fork's flag pass --ignore-preflight-errors=UnknownFlag";
  if (name.starts_with(gate_prefix)) return "did you mean " + text::replace_all(meant, gate_prefix, "") + "?";
  return "did you mean " + translate(meant, release) + "?";
}

void refuse_unknown(const Rules& rules, const Setting& setting, const Spec* spec) {
  const auto& name = setting.name;
  const bool is_gate = name.starts_with(gate_prefix);
  const auto subject = is_gate            ? "the feature gate " + text::quote(name.substr(gate_prefix.size()))
                       : setting.variable ? variable_of(name) + " (the flag " + name + ")"
                                          : "the flag " + text::quote(name);
  const auto what = spec == nullptr ? subject + " is not known to etcd"
                                    : fmt::format("{} is not in etcd {}: it exists {}", subject,
                                                  rules.context.release->str(), spec->lifetime());
  const bool well_formed = !name.empty() && name.find_first_of("= ") == std::string::npos;
  if (rules.context.allow_unknown_flags && well_formed) return rules.warn({name}, what + "; passing it on, as asked");
  const auto fix = spec == nullptr ? suggest_flag(name, rules.context.release)
                   : spec->replacement.empty() || !exists(spec->replacement, rules.context.release)
                       ? "remove it, or run a release that has it"
                       : fmt::format("use {} instead, whose values differ", spec->replacement);
  rules.refuse(is_gate ? ProblemId::rule_v4 : ProblemId::rule_p1, {name}, what, fix);
}

std::string suggest_number(const std::string& value) {
  const auto digits = value.substr(0, value.find_first_not_of("0123456789"));
  const auto unit = text::lower(text::trim(value.substr(digits.size())));
  const auto power = std::string_view("kmgt").find(unit.substr(0, 1));
  auto number = text::parse_unsigned(digits).value_or(0);
  if (unit.empty() && digits.starts_with('0')) return "drop the leading 0, which means octal";
  if (const auto time = text::parse_duration(value))
    return fmt::format("write a number with no unit; in milliseconds it is {}", *time / 1ms);
  if (number == 0 || number > 1'000'000 || unit.empty() || power == std::string_view::npos) return "write digits alone";
  for (std::size_t i = 0; i <= power; ++i) number *= text::has(unit, "i") ? 1024U : 1000U;
  return fmt::format("etcd takes no unit; write {}", number);
}

void check_enum(const Rules& rules, const Setting& setting, const Strings& choices) {
  const auto& name = setting.name;
  const auto& value = setting.effective;
  if (contains(choices, value)) return;
  if (name == "log-level" && !rules.is_minor(4) && contains(choices, text::lower(value))) return;
  if (name == "log-level" && rules.since(7) && text::lower(value) == "warning") return;
  const auto list = text::join(choices, ", ");
  if (name == "metrics" || name.ends_with("freelist-type")) {
    return rules.warn({name}, fmt::format("{} is none of {}; etcd will ignore it", setting.shown(), list));
  }
  rules.refuse(ProblemId::rule_p2, {name}, setting.shown() + " is not a value that etcd takes", "write one of " + list);
}

void check_type(const Rules& rules, const Setting& setting, std::string_view type) {
  const auto& value = setting.effective;
  const auto refuse = [&](const char* kind, const std::string& fix) {
    rules.refuse(ProblemId::rule_p2, {setting.name}, fmt::format("{} is not {}", setting.shown(), kind), fix);
  };
  if (type == "bool" && !text::parse_go_bool(value)) refuse("a boolean to etcd", "write true or false");
  if (type == "int" && !text::parse_go_signed(value)) refuse("a whole number of 64 bits", suggest_number(value));
  if (type == "uint" && !text::parse_go_unsigned(value)) refuse("a whole number, 0 or more", suggest_number(value));
  if (type == "duration" && !text::parse_duration(value))
    refuse("a duration", "write a number with ms, s, m or h, such as 5s");
  if (type.starts_with("enum:")) check_enum(rules, setting, text::split(type.substr(5), '|'));
  if (type != "urls") return;
  for (const auto& item : text::split(value, ',')) {
    if (const auto fault = net::url_fault(item)) {
      rules.refuse(ProblemId::rule_u1, {setting.name},
                   fmt::format("{}: {} {}", setting.name, text::quote(item), fault->reason), fault->fix);
    }
  }
}

}  // namespace

void Rules::refuse(ProblemId rule, const Strings& flags, const std::string& what, const std::string& fix) const {
  diagnostics.refuse_by_rule(rule, settings.origin_of(flags), what, fix);
}

void Rules::warn(const Strings& flags, const std::string& what) const {
  diagnostics.warn(settings.origin_of(flags), what);
}

std::string Rules::shown(const std::string& flag) const {
  const auto* setting = settings.find(flag);
  return setting != nullptr ? setting->shown() : flag + " (not set)";
}

std::string Rules::translated(const std::string& flag) const {
  if (context.release) return translate(flag, context.release);
  const auto* old =
      first_where(all_specs(), [&](const Spec& spec) { return spec.replacement == flag && settings.has(spec.name); });
  return old != nullptr && canonical(old->name) == flag ? old->name : flag;
}

void check_names_and_types(const Rules& rules) {
  const auto& release = rules.context.release;
  // More refusals than this would not be shown, and each suggestion costs a search.
  constexpr std::size_t enough = 500;
  for (const auto& [name, setting] : rules.settings.flags) {
    if (rules.diagnostics.problems.size() >= enough) return;
    const auto* spec = find_spec(name);
    if (const char* reason = reason_to_forbid(name)) {
      const auto subject = setting.variable ? variable_of(name) + " (the flag " + name + ")" : setting.shown();
      rules.refuse(ProblemId::rule_policy, {name}, subject + " is not allowed: " + reason,
                   name == "force-new-cluster" ? "remove it; `etcdboot recover` does this safely" : "remove it");
    } else if (spec == nullptr || !spec->exists_in(release)) {
      refuse_unknown(rules, setting, spec);
    } else if (!setting.opaque && setting.effective.empty()) {
      rules.refuse(ProblemId::rule_policy, {name}, show(name, setting.value) + " expands to nothing",
                   "give the variable a value");
    } else if (!setting.opaque) {
      check_type(rules, setting, spec->type);
      if (release && spec->state(*release) == "ignored")
        rules.warn({name}, name + " has no effect in etcd " + release->str());
    }
  }
  for (const auto* name :
       {"data-dir", "listen-client-urls", "listen-peer-urls", "advertise-client-urls", "initial-advertise-peer-urls"}) {
    const auto* setting = rules.settings.find(name);
    if (setting == nullptr) {
      rules.refuse(ProblemId::rule_policy, {name},
                   fmt::format("{} is removed, but a member cannot do without it", name),
                   "give it a value, or leave it out to get the default");
    } else if (setting->opaque) {
      rules.refuse(ProblemId::rule_policy, {name},
                   setting->shown() + " is known to the kubelet alone, but mounts and certificates follow it",
                   "write the value out, or use {node.ip} and {node.name}");
    }
  }
}

}  // namespace etcdboot::flags
