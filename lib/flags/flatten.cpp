#include "lib/flags/flatten.hpp"

#include <map>

#include "lib/config/backup.hpp"
#include "lib/flags/table.hpp"

namespace etcdboot::flags {
namespace {

using config::Arg;
using config::Env;
using config::LocalEtcd;
using config::MergeMethod;
using Gates = std::map<std::string, std::string>;

void read_gates(Gates& gates, const std::string& list) {
  for (const auto& item : text::list_items(list)) {
    const auto pair = text::cut(item, "=");
    gates[text::trim(pair.before)] = text::trim(pair.after);
  }
}

std::string gates_to_string(const Gates& gates) {
  Strings items;
  for (const auto& [name, value] : gates) items.push_back(std::string(name).append("=").append(value));
  return text::join(items, ",");
}

// Takes every gate out of `etcd`. An empty feature-gates, which removes the default gates, stays.
Gates take_gates(LocalEtcd& etcd) {
  Gates gates;
  const auto take = [&](const std::string& flag, const std::string& value) {
    if (flag == "feature-gates") read_gates(gates, value);
    return flag == "feature-gates" && !value.empty();
  };
  std::erase_if(etcd.args, [&](const Arg& arg) { return take(arg.name, arg.value); });
  std::erase_if(etcd.envs, [&](const Env& env) { return take(flag_of(env.name), env.value); });
  return gates;
}

// Removes from `low` what a higher layer's flag overrides, and returns the value to give that flag.
std::string remove_overridden(LocalEtcd& low, const std::string& flag, const std::string& value) {
  if (flag == "feature-gates" && !value.empty()) {
    auto gates = take_gates(low);
    Gates added;
    read_gates(added, value);
    for (const auto& [gate, state] : added) {
      forget_flag(low, std::string(gate_prefix) + gate);
      gates[gate] = state;
    }
    return gates_to_string(gates);
  }
  forget_flag(low, flag);
  if (!value.empty() && contains(bootstrap_flags(), flag)) {
    for (const auto& other : bootstrap_flags()) forget_flag(low, other);
  }
  return value;
}

Arg resolve_method(const LocalEtcd& low, Arg arg) {
  const auto* old = first_where(low.args, [&](const Arg& each) { return canonical(each.name) == canonical(arg.name); });
  if (old == nullptr || arg.method == MergeMethod::replace || arg.name == "feature-gates") return arg;
  if (old->method != MergeMethod::replace && old->method != arg.method) {
    throw Error(Exit::invalid, {{arg.origin, arg.name + " cannot be stored both appended and prepended to its default",
                                 "give its whole value, with no mergeMethod"}});
  }
  // The same file may be uploaded twice.
  if (arg.method == MergeMethod::append)
    arg.value = old->value.ends_with(arg.value) ? old->value : old->value + arg.value;
  if (arg.method == MergeMethod::prepend)
    arg.value = old->value.starts_with(arg.value) ? old->value : arg.value + old->value;
  arg.method = old->method;
  return arg;
}

bool has_value(const config::Fields& fields, const config::Field& field) {
  return first_where(fields, [&](const config::Field& each) { return each.value == field.value; }) != nullptr;
}

void unite(config::Fields& low, const config::Fields& high) {
  for (const auto& field : high) {
    if (!has_value(low, field)) low.push_back(field);
  }
}

void overlay(LocalEtcd& low, LocalEtcd high) {
  // A version describes one tag, and must not outlive it.
  if (high.image_tag && high.image_tag.value != low.image_tag.value) low.version = {};
  for (const auto& field : config::local_fields) (low.*field.member).override_with(high.*field.member);
  config::overlay_backup(low, high);
  if (high.data_dir) forget_flag(low, "data-dir");
  if (!high.advertise_subnets.empty()) low.advertise_subnets = high.advertise_subnets;
  unite(low.server_sans, high.server_sans);
  unite(low.peer_sans, high.peer_sans);
  for (auto& arg : high.args) arg = resolve_method(low, arg);
  for (auto& arg : high.args) arg.value = remove_overridden(low, arg.name, arg.value);
  for (auto& env : high.envs) {
    std::erase_if(low.envs, [&](const Env& each) { return each.name == env.name && flag_of(env.name).empty(); });
    if (const auto flag = flag_of(env.name); !flag.empty()) env.value = remove_overridden(low, flag, env.value);
  }
  append(low.args, high.args);
  append(low.envs, high.envs);
  for (const auto& volume : high.volumes) {
    std::erase_if(low.volumes, [&](const config::Volume& each) { return each.name == volume.name; });
  }
  append(low.volumes, high.volumes);
}

template <class Item, class Same>
void erase_shared(std::vector<Item>& items, const std::vector<Item>& base, Same same) {
  std::erase_if(items, [&](const Item& item) {
    return first_where(base, [&](const Item& other) { return same(item, other); }) != nullptr;
  });
}

}  // namespace

bool forget_flag(LocalEtcd& etcd, const std::string& name) {
  const auto wanted = canonical(name);
  const auto args = std::erase_if(etcd.args, [&](const Arg& arg) { return canonical(arg.name) == wanted; });
  const auto envs = std::erase_if(etcd.envs, [&](const Env& env) { return canonical(flag_of(env.name)) == wanted; });
  return args + envs > 0;
}

config::Cluster flatten(const std::vector<config::Cluster>& clusters) {
  config::Cluster result;
  for (const auto& cluster : clusters) {
    for (const auto& field : config::cluster_fields) (result.*field.member).override_with(cluster.*field.member);
    result.etcd_servers.override_with(cluster.etcd_servers);
    overlay(result.etcd, cluster.etcd);
  }
  return result;
}

config::Cluster without_founding_flags(config::Cluster cluster) {
  std::erase_if(cluster.etcd.args, [](const Arg& arg) { return is_founding(arg.name); });
  std::erase_if(cluster.etcd.envs, [](const Env& env) { return is_founding(flag_of(env.name)); });
  return cluster;
}

config::Cluster subtract(config::Cluster cluster, const config::Cluster& base) {
  const auto clear_shared = [](config::Field& field, const config::Field& other) {
    if (field.value == other.value) field = {};
  };
  auto& etcd = cluster.etcd;
  for (const auto& field : config::cluster_fields) clear_shared(cluster.*field.member, base.*field.member);
  for (const auto& field : config::local_fields) clear_shared(etcd.*field.member, base.etcd.*field.member);
  for (const auto& field : config::backup_fields) clear_shared(etcd.*field.member, base.etcd.*field.member);
  clear_shared(cluster.etcd_servers, base.etcd_servers);
  const auto same_value = [](const config::Field& a, const config::Field& b) { return a.value == b.value; };
  erase_shared(etcd.server_sans, base.etcd.server_sans, same_value);
  erase_shared(etcd.peer_sans, base.etcd.peer_sans, same_value);
  const auto& subnets = base.etcd.advertise_subnets;
  if (std::equal(subnets.begin(), subnets.end(), etcd.advertise_subnets.begin(), etcd.advertise_subnets.end(),
                 same_value)) {
    etcd.advertise_subnets.clear();
  }
  erase_shared(etcd.args, base.etcd.args, [](const Arg& a, const Arg& b) {
    if (a.name != b.name || a.name != "feature-gates")
      return a.name == b.name && a.value == b.value && a.method == b.method;
    Gates mine;
    Gates theirs;
    read_gates(mine, a.value);
    read_gates(theirs, b.value);
    return mine == theirs;
  });
  erase_shared(etcd.envs, base.etcd.envs, [](const Env& a, const Env& b) {
    return a.name == b.name && a.value == b.value && a.value_from == b.value_from;
  });
  erase_shared(etcd.volumes, base.etcd.volumes, [](const config::Volume& a, const config::Volume& b) {
    return a.name == b.name && a.host_path == b.host_path && a.mount_path == b.mount_path && a.read_only == b.read_only;
  });
  return cluster;
}

}  // namespace etcdboot::flags
