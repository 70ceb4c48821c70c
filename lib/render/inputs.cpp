#include "lib/render/inputs.hpp"

namespace etcdboot::render {

config::Field highest(const Inputs& inputs, config::Field config::Cluster::*field) {
  config::Field result;
  for (const auto& cluster : inputs.clusters) result.override_with(cluster.*field);
  return result;
}

config::Field highest(const Inputs& inputs, config::Field config::Node::*field) {
  config::Field result;
  for (const auto& node : inputs.nodes) result.override_with(node.*field);
  return result;
}

config::Field highest(const Inputs& inputs, config::Field config::LocalEtcd::*field) {
  config::Field result;
  for (const auto* section : sections(inputs)) result.override_with(section->*field);
  return result;
}

bool knows_all_layers(const Inputs& inputs, const Diagnostics& diagnostics) {
  return diagnostics.problems.empty() && (inputs.membership.stage != flags::Stage::join || inputs.membership.is_live);
}

bool names_an_address(const Inputs& inputs) {
  return highest(inputs, &config::LocalEtcd::advertise_address) || highest(inputs, &config::Node::api_address) ||
         highest(inputs, &config::Node::node_ip);
}

std::vector<const config::LocalEtcd*> sections(const Inputs& inputs) {
  std::vector<const config::LocalEtcd*> all;
  for (const auto& cluster : inputs.clusters) all.push_back(&cluster.etcd);
  for (const auto& node : inputs.nodes) all.push_back(&node.etcd);
  return all;
}

}  // namespace etcdboot::render
