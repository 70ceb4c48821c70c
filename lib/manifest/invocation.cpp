#include "lib/manifest/invocation.hpp"

#include "lib/config/read.hpp"
#include "lib/flags/expand.hpp"
#include "lib/flags/table.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::manifest {
namespace {

Strings words_of(const doc::Value& container) {
  auto words = container["command"].strings();
  append(words, container["args"].strings());
  return words;
}

// A wrapper's own words may hold "etcd" too, as the name of a user. The program is the last "etcd" before etcd's flags.
std::size_t program_length(const Strings& words) {
  const auto is_program = [](const std::string& word) {
    return !word.starts_with('-') && !text::has(word, "=") && path::base_name(word) == "etcd";
  };
  const auto is_flag = [](const std::string& word) {
    return word.starts_with('-') && flags::find_spec(config::bare_name(text::cut(word, "=").before)) != nullptr;
  };
  const auto named = std::find_if(words.begin(), words.end(), is_program);
  auto end = std::find_if(named != words.end() ? named : words.begin(), words.end(), is_flag);
  if (named != words.end()) {
    end = std::find_if(std::make_reverse_iterator(end), words.rend(), is_program).base();
  } else if (!words.empty() && words.front().starts_with('-')) {
    end = words.begin();
  }
  return static_cast<std::size_t>(end - words.begin());
}

}  // namespace

Invocation read_invocation(const doc::Value& container, const Origin& origin) {
  const auto words = words_of(container);
  Invocation result{words, {}, {}, {}};
  result.program.resize(program_length(words));
  for (auto at = result.program.size(); at < words.size(); ++at) {
    const auto first = at;
    const auto start = words[at].find_first_not_of('-');
    if (start == 0 || start == std::string::npos) {
      result.strays.push_back(words[at]);
      continue;
    }
    auto pair = text::cut(words[at].substr(start), "=");
    const auto* spec = flags::find_spec(pair.before);
    const bool takes_next = spec != nullptr && spec->type != "bool" && at + 1 < words.size();
    if (!pair.found) pair.after = takes_next ? words[++at] : "true";
    result.layer.args.push_back({pair.before, pair.after, origin});
    result.spans.emplace_back(first, at + 1);
  }
  for (const auto& env : container["env"].items()) {
    result.layer.envs.push_back({env["name"].str(), env["value"].str(), origin, env["valueFrom"]});
  }
  return result;
}

FlagValues flag_values(const flags::Layer& layer) {
  FlagValues values;
  for (const auto& arg : layer.args) {
    auto& value = values[arg.name];
    const bool adds = arg.name == "feature-gates" && !value.empty() && !arg.value.empty();
    value = adds ? text::join({value, arg.value}, ",") : arg.value;
  }
  return values;
}

bool drops_a_gate(const std::string& before, const std::string& after) {
  const auto gates = text::list_items(before);
  return std::any_of(gates.begin(), gates.end(),
                     [&](const std::string& gate) { return !text::has(after, text::cut(gate, "=").before + "="); });
}

void set_flags(doc::Value& container, const FlagValues& values) {
  const auto words = words_of(container);
  const auto old = read_invocation(container, {});
  const auto old_values = flag_values(old.layer);
  const auto command_size = container["command"].items().size();
  Strings command;
  Strings args;
  const auto list_at = [&](std::size_t at) -> Strings& { return at < command_size ? command : args; };
  const auto copy = [&](std::size_t first, std::size_t end) {
    for (auto at = first; at < end; ++at) list_at(at).push_back(words[at]);
  };
  auto changed = values;
  std::erase_if(changed, [&](const auto& flag) { return contains(old_values, flag); });
  auto added = changed;
  std::erase_if(added, [&](const auto& flag) { return old_values.contains(flag.first); });
  // A new flag goes into whichever of `command` and `args` has the program, in alphabetical position.
  const bool adds_to_command = command_size > 0 && old.program.size() <= command_size;
  const auto add_up_to = [&](FlagValues::iterator end) {
    for (auto flag = added.begin(); flag != end; flag = added.erase(flag))
      (adds_to_command ? command : args).push_back("--" + flag->first + "=" + flag->second);
  };

  copy(0, old.program.size());
  for (std::size_t i = 0; i < old.spans.size(); ++i) {
    const auto& name = old.layer.args[i].name;
    const auto [first, end] = old.spans[i];
    add_up_to(adds_to_command && end > command_size ? added.end() : added.lower_bound(name));
    if (const auto flag = changed.extract(name)) {
      list_at(first).push_back("--" + name + "=" + flag.mapped());
    } else if (values.contains(name) && values.at(name) == old_values.at(name)) {
      copy(first, end);
    }
  }
  add_up_to(added.end());
  container.erase("command");
  container.erase("args");
  if (!command.empty()) container.slot("command") = command;
  if (!args.empty()) container.slot("args") = args;
}

std::vector<doc::Value> in_reference_order(const std::vector<doc::Value>& variables) {
  std::map<std::string, const doc::Value*> waiting;
  for (const auto& variable : variables) waiting[variable["name"].str()] = &variable;
  std::vector<doc::Value> placed;
  const auto place = [&](const auto& self, const std::string& name, int depth) -> void {
    if (depth > 16 || !waiting.contains(name)) return;
    const auto& variable = *waiting.extract(name).mapped();
    for (const auto& needed : flags::referenced_variables(variable["value"].str())) self(self, needed, depth + 1);
    placed.push_back(variable);
  };
  for (const auto& variable : variables) place(place, variable["name"].str(), 0);
  return placed;
}

}  // namespace etcdboot::manifest
