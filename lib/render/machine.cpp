#include "lib/render/machine.hpp"

#include <fmt/core.h>

#include "lib/render/floating.hpp"

namespace etcdboot::render {
namespace {

struct Choice {
  net::Ip address;
  Origin origin;
};

std::string choose_name(const Inputs& inputs, const host::Facts& facts, Diagnostics& diagnostics) {
  config::Field field{facts.name, {"the host name"}};
  field.override_with(highest(inputs, &config::Node::name));
  auto name = text::lower(text::trim(field.value));
  if (net::is_node_name(name)) return name;
  diagnostics.refuse(field.origin, "the node name " + text::quote(field.value) + " is not a host name",
                     "use letters, digits, dashes and dots, in nodeRegistration.name or --node-name");
  return "node";
}

// A wildcard asks for detection, as it does in kubeadm. Of a dual-stack pair the first counts.
std::optional<Choice> typed_address(const config::Field& field, Diagnostics& diagnostics) {
  if (!field) return std::nullopt;
  const auto ip = net::Ip::parse(text::trim(text::cut(field.value, ",").before));
  if (!ip) {
    diagnostics.refuse(
        field.origin, text::quote(field.value) + " is not an IP address",
        "write the address alone, with no brackets, port or prefix; a name belongs in the advertise flags");
  }
  return ip && !ip->is_wildcard() ? std::optional(Choice{*ip, field.origin}) : std::nullopt;
}

struct Subnets {
  std::vector<net::Subnet> included;
  std::vector<net::Subnet> excluded;
  config::Fields fields;

  /// The best of `candidates`: in the first subnet that holds one, and in none that is excluded.
  std::optional<net::Ip> pick(const std::vector<net::Ip>& candidates) const {
    for (std::size_t i = 0; i < std::max<std::size_t>(included.size(), 1); ++i) {
      for (const auto& ip : candidates) {
        const bool barred =
            std::any_of(excluded.begin(), excluded.end(), [&](const net::Subnet& each) { return each.holds(ip); });
        if (!barred && (included.empty() || included[i].holds(ip))) return ip;
      }
    }
    return std::nullopt;
  }
};

Subnets read_subnets(const Inputs& inputs, Diagnostics& diagnostics) {
  Subnets result;
  for (const auto* section : sections(inputs)) {
    if (!section->advertise_subnets.empty()) result.fields = section->advertise_subnets;
  }
  for (const auto& field : result.fields) {
    const bool excludes = field.value.starts_with('!');
    if (const auto subnet = net::Subnet::parse(text::trim(field.value.substr(excludes ? 1 : 0)))) {
      (excludes ? result.excluded : result.included).push_back(*subnet);
    } else {
      diagnostics.refuse(field.origin, text::quote(field.value) + " is not a subnet",
                         "write it as 192.0.2.0/24, or as \"!192.0.2.0/24\" to exclude it");
    }
  }
  return result;
}

std::vector<net::Ip> stable_addresses(const host::Facts& facts, const FloatingAddresses& floating) {
  std::vector<net::Ip> addresses;
  for (const auto& subnet : facts.subnets) {
    if (subnet.address.is_routable() && !floating.floats(subnet.address)) add_once(addresses, subnet.address);
  }
  return addresses;
}

std::optional<Choice> detect_address(const Inputs& inputs, const host::Facts& facts,
                                     const FloatingAddresses& floating) {
  // An existing member keeps its address. A founder stays on loopback only for as long as its config says so.
  const auto stage = inputs.membership.stage;
  if (const auto& likely = inputs.likely_address; likely && (stage == flags::Stage::member || !likely->is_loopback()))
    return Choice{stage == flags::Stage::join ? floating.most_stable(*likely) : *likely, {"this host's address"}};
  if (facts.default_address) return Choice{floating.most_stable(*facts.default_address), {"the default route"}};
  auto addresses = stable_addresses(facts, floating);
  if (addresses.size() > 1 && !addresses[0].is_v6())
    std::erase_if(addresses, [](const net::Ip& ip) { return ip.is_v6(); });
  return addresses.size() == 1 ? std::optional(Choice{addresses[0], {"this host's only address"}}) : std::nullopt;
}

// To kubeadm, a loopback address for the API server means the routable address on `lo`.
std::optional<net::Ip> address_on_lo(const Inputs& inputs, const host::Facts& facts, const FloatingAddresses& floating,
                                     net::Family family) {
  const auto& present = inputs.likely_address;
  if (present && facts.has(*present)) return present;
  auto first = facts.address_on("lo", family);
  if (!first) first = facts.address_on("lo", family == net::Family::v4 ? net::Family::v6 : net::Family::v4);
  if (!first) return std::nullopt;
  const auto is_source = [&](const net::Subnet& subnet) { return subnet.address == facts.default_address; };
  const auto* source = first_where(facts.interfaces.at("lo"), is_source);
  return floating.most_stable(source != nullptr ? source->address : *first);
}

std::optional<Choice> choose_address(const Inputs& inputs, const host::Facts& facts, const FloatingAddresses& floating,
                                     Diagnostics& diagnostics) {
  auto own = typed_address(highest(inputs, &config::LocalEtcd::advertise_address), diagnostics);
  auto api = typed_address(highest(inputs, &config::Node::api_address), diagnostics);
  const auto subnets = read_subnets(inputs, diagnostics);
  if (own) return own;
  if (api && api->address.is_loopback())
    api->address = address_on_lo(inputs, facts, floating, api->address.family()).value_or(api->address);
  auto kubeadms = api ? api : typed_address(highest(inputs, &config::Node::node_ip), diagnostics);
  auto fallback = kubeadms ? kubeadms : detect_address(inputs, facts, floating);
  if (subnets.fields.empty()) return fallback;

  const auto& origin = subnets.fields.front().origin;
  const bool elsewhere = inputs.may_be_elsewhere && kubeadms && !facts.has(kubeadms->address);
  auto candidates = elsewhere ? std::vector<net::Ip>{} : stable_addresses(facts, floating);
  if (fallback && (elsewhere || facts.has(fallback->address))) candidates.insert(candidates.begin(), fallback->address);
  if (const auto picked = subnets.pick(candidates)) return Choice{*picked, origin};
  // If the subnets hold nothing but a floating address, the user wants that address.
  candidates.clear();
  for (const auto& subnet : facts.subnets) {
    if (!elsewhere && subnet.address.is_routable()) candidates.push_back(subnet.address);
  }
  if (const auto picked = subnets.pick(candidates)) return Choice{*picked, origin};
  Strings typed;
  for (const auto& field : subnets.fields) typed.push_back(field.value);
  diagnostics.refuse(
      origin,
      fmt::format("no known address of this node lies in advertiseSubnets {}", text::quote(text::join(typed, ", "))),
      "correct the subnets, or give the node's address with --advertise-address");
  return fallback;
}

}  // namespace

flags::Machine choose_machine(const Inputs& inputs, const host::Facts& facts, Diagnostics& diagnostics) {
  const auto name = choose_name(inputs, facts, diagnostics);
  const auto earlier = diagnostics.problems.size();
  const FloatingAddresses floating(facts, highest(inputs, &config::Cluster::control_plane_endpoint).value);
  const auto choice = choose_address(inputs, facts, floating, diagnostics);
  if (!choice && diagnostics.problems.size() == earlier) {
    diagnostics.refuse({}, "cannot choose this node's address: the host has no default route",
                       "pass --advertise-address, or set localAPIEndpoint.advertiseAddress", ProblemId::no_address);
  }
  if (!choice) {
    const auto stand_in = net::Ip::parse("192.0.2.1").value_or(net::Ip());
    return {name, stand_in, Origin(), {net::Subnet::only(stand_in)}, false};
  }
  const auto& address = choice->address;
  if (floating.floats(address)) {
    diagnostics.warn(choice->origin,
                     fmt::format("the node address {} looks like a floating one, as {}. The member fails when it "
                                 "moves; if it can, pass --advertise-address {}",
                                 address.str(), floating.reason(address), floating.most_stable(address).str()));
  }
  if (facts.has(address) || address.is_loopback() || !inputs.may_be_elsewhere)
    return {name, address, choice->origin, facts.subnets, true};
  diagnostics.warn(choice->origin,
                   fmt::format("this host does not have the node address {}; rendering for another node, and "
                               "ignoring this host's addresses",
                               address.str()));
  return {name, address, choice->origin, {net::Subnet::only(address)}, false};
}

}  // namespace etcdboot::render
