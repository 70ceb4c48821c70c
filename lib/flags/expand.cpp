#include "lib/flags/expand.hpp"

namespace etcdboot::flags {
namespace {

// Calls `text` for literal runs and `reference` for each $(NAME). "$$" is an escaped "$".
template <class OnText, class OnReference>
void scan_references(std::string_view value, OnText text, OnReference reference) {
  const auto* const last_close = value.data() + (value.rfind(')') + 1);
  for (auto at = value.find('$'); at != std::string_view::npos; at = value.find('$')) {
    text(value.substr(0, at));
    value.remove_prefix(at);
    if (value.starts_with("$(") && value.data() < last_close) {
      const auto close = value.find(')');
      reference(std::string(value.substr(2, close - 2)));
      value.remove_prefix(close + 1);
    } else {
      text("$");
      value.remove_prefix(value.starts_with("$$") ? 2 : 1);
    }
  }
  text(value);
}

}  // namespace

bool Machine::has(const net::Ip& ip) const {
  return first_where(subnets, [&](const net::Subnet& subnet) { return subnet.address == ip; }) != nullptr;
}

std::string expand_placeholders(std::string_view value, const Machine& machine) {
  if (!text::has(value, "{node.")) return std::string(value);
  auto result = text::replace_all(value, "://[{node.ip}]", "://{node.ip}");
  result = text::replace_all(result, "://{node.ip}", "://" + machine.address.url_host());
  result = text::replace_all(result, "{node.ip}:", machine.address.url_host() + ":");
  return text::replace_all(text::replace_all(result, "{node.ip}", machine.address.str()), "{node.name}", machine.name);
}

std::string find_placeholder(std::string_view value) {
  const auto lowered = text::lower(value);
  const auto start = std::min(lowered.find("{node"), lowered.find("{ node"));
  if (start == std::string::npos) return "";
  return std::string(value.substr(start, std::min(value.find('}', start), value.size() - 1) - start + 1));
}

Strings referenced_variables(std::string_view value) {
  Strings names;
  scan_references(
      value, [](std::string_view) {}, [&](const std::string& name) { names.push_back(name); });
  return names;
}

Variables::Variables(const std::vector<Layer>& layers, const Machine& machine) : machine_(&machine) {
  for (const auto& layer : layers) {
    for (const auto& env : layer.envs) definitions_[env.name] = &env;
  }
}

std::optional<std::string> Variables::value_from(const doc::Value& source) const {
  const auto& field = source["fieldRef"]["fieldPath"].str();
  if (machine_->name.empty()) return std::nullopt;
  // On the host network both fields are the kubelet's address, which is assumed to be the node address.
  if (field == "status.podIP" || field == "status.hostIP") return machine_->address.str();
  if (field == "spec.nodeName") return machine_->name;
  return std::nullopt;
}

std::optional<std::string> Variables::expand(std::string_view value, int depth) {
  constexpr int deepest = 16;
  constexpr std::size_t longest = 200'000;
  std::string result;
  bool knowable = depth < deepest;
  const auto substitute = [&](const std::string& name) {
    const auto definition = definitions_.find(name);
    if (definition == definitions_.end()) {
      result += "$(" + name + ")";
      return;
    }
    if (knowable && known_.emplace(name, std::nullopt).second) {
      const auto& env = *definition->second;
      known_[name] = env.value_from.is_null() ? expand(expand_placeholders(env.value, *machine_), depth + 1)
                                              : value_from(env.value_from);
    }
    knowable = knowable && known_[name] && result.size() < longest;
    if (knowable) result += *known_[name];
  };
  scan_references(
      value, [&](std::string_view run) { result += run; }, substitute);
  return knowable ? std::optional(result) : std::nullopt;
}

}  // namespace etcdboot::flags
