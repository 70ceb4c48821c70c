#include "lib/manifest/as_written.hpp"

#include <set>

#include "lib/flags/expand.hpp"
#include "lib/flags/pipeline.hpp"
#include "lib/flags/table.hpp"

namespace etcdboot::manifest {
namespace {

using doc::Value;
using ByName = std::map<std::string, Value>;

const Strings& invocation_keys() {
  static const Strings keys{"command", "args", "env", "image"};
  return keys;
}

Value invocation_of(const Manifest& manifest) {
  auto container = *find_container(manifest.pod());
  std::erase_if(container.entries(), [](const doc::Entry& entry) { return !contains(invocation_keys(), entry.key); });
  return container;
}

ByName variables_of(const Value& container) {
  ByName variables;
  for (const auto& variable : container["env"].items()) variables[variable["name"].str()] = variable;
  return variables;
}

std::vector<Value> variables_as_written(const Value& written, const Value& then, const Value& now) {
  auto before = variables_of(then);
  auto after = variables_of(now);
  std::vector<Value> result;
  std::set<std::string> placed;
  bool refers_anew = false;
  const auto add_rendered = [&](const std::string& name) {
    if (after[name].is_null() || !placed.insert(name).second) return;
    result.push_back(after[name]);
    refers_anew = refers_anew || !flags::referenced_variables(after[name]["value"].str()).empty();
  };
  const auto stays = [&](const std::string& name) {
    return flags::flag_of(name).empty() && before[name] == after[name];
  };
  for (const auto& variable : written["env"].items()) {
    if (stays(variable["name"].str())) {
      result.push_back(variable);
    } else {
      add_rendered(variable["name"].str());
    }
  }
  for (const auto& variable : now["env"].items()) {
    if (!stays(variable["name"].str())) add_rendered(variable["name"].str());
  }
  return refers_anew ? in_reference_order(result) : result;
}

// Gives the container its new flags, each in its adopted spelling if that expands to the same value.
void reword_flags(Value& container, const Value& written, const flags::Machine& machine) {
  const std::vector layers{read_invocation(container, {}).layer};
  flags::Variables variables(layers, machine);
  auto values = flag_values(layers.front());
  for (const auto& [name, old] : flag_values(read_invocation(written, {}).layer)) {
    const auto flag = values.find(name);
    if (flag != values.end() && variables.expand(old) == flag->second) flag->second = old;
  }
  container.slot("command") = written["command"];
  container.slot("args") = written["args"];
  set_flags(container, values);
}

void follow_listener(Value& container, const net::Url& from, const net::Url& to) {
  const auto follow = [](Value& place, const char* key, const Value& before, const Value& after) {
    if (place[key] == before) place.slot(key) = after;
  };
  for (auto& [key, value, line] : container.entries()) {
    for (auto& port : value.items()) {
      if (key != "ports") continue;
      for (const auto* number : {"containerPort", "hostPort"}) follow(port, number, from.port, to.port);
    }
    for (auto& action : value.entries()) {
      const auto& port = action.value["port"];
      if (!key.ends_with("Probe") || (port != Value(from.port) && port.kind() != Value::Kind::string)) continue;
      follow(action.value, "port", from.port, to.port);
      follow(action.value, "host", from.host, to.host);
    }
  }
}

}  // namespace

Value record_of(const Manifest& written, const Manifest& rendered) {
  return Value::map({{"written", invocation_of(written)},
                     {"rendered", invocation_of(rendered)},
                     {"probeURL", flags::probe_url(rendered.settings()).str()},
                     {"clientURLs", rendered.settings().get("advertise-client-urls")}});
}

bool is_as_recorded(const Manifest& rendered, const Value& record) {
  const auto& then = record["rendered"];
  const auto& now = *find_container(rendered.pod());
  return now["image"] == then["image"] && now["command"] == then["command"] && variables_of(now) == variables_of(then);
}

Manifest as_written(const Manifest& rendered, const Value& record) {
  const auto& written = record["written"];
  const auto& then = record["rendered"];
  const auto now = invocation_of(rendered);
  auto pod = rendered.pod();
  auto& container = *find_container(pod);
  if (now["image"] == then["image"]) container.slot("image") = written["image"];
  if (is_as_recorded(rendered, record)) {
    for (const auto& key : invocation_keys()) container.slot(key) = written[key];
  } else {
    const auto variables = variables_as_written(written, then, now);
    container.slot("env") = variables.empty() ? Value() : Value::list(variables);
    // A later patch may have given the command another program.
    if (read_invocation(now, {}).program == read_invocation(then, {}).program)
      reword_flags(container, written, rendered.machine());
  }
  std::erase_if(container.entries(), [](const doc::Entry& entry) { return entry.value.is_null(); });

  if (const auto listener = net::Url::parse(record["probeURL"].str()))
    follow_listener(container, *listener, flags::probe_url(rendered.settings()));
  if (const auto urls = rendered.settings().get("advertise-client-urls"); urls != record["clientURLs"].str())
    pod.slot("metadata").slot("annotations").slot(client_url_annotation) = urls;
  return Manifest(std::move(pod), rendered.machine());
}

}  // namespace etcdboot::manifest
