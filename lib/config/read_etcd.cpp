#include <fmt/core.h>

#include <map>

#include "lib/config/backup.hpp"
#include "lib/config/read.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::config {
namespace {

Strings local_keys() {
  Strings keys{"extraArgs",    "extraEnvs",        "extraVolumes", "serverCertSANs",
               "peerCertSANs", "advertiseSubnets", "backup"};
  for (const auto& field : local_fields) add_once(keys, text::cut(field.path, ".").before);
  return keys;
}

bool is_entry(const Cursor& item, const Strings& keys, const char* example) {
  if (!item.value().is_map()) {
    item.refuse("is not an entry with a name", fmt::format("write it as {}", example));
    return false;
  }
  item.refuse_unknown(keys);
  if (item["name"].field()) return true;
  item.refuse("has no name", fmt::format("write it as {}", example));
  return false;
}

MergeMethod read_merge_method(const Cursor& place) {
  const auto method = text::lower(place.field().value);
  if (method == "append") return MergeMethod::append;
  if (method == "prepend") return MergeMethod::prepend;
  if (!method.empty()) place.refuse("is " + text::quote(method), "write append or prepend, or leave it out to replace");
  return MergeMethod::replace;
}

void read_value_from(const Cursor& place, Env& env) {
  if (place.value().is_null()) return;
  env.value_from = place.value();
  const bool from_pod = place["fieldRef.fieldPath"].field() || place["resourceFieldRef.resource"].field();
  if (!from_pod || place.value().entries().size() != 1) {
    place.refuse("of " + env.name + " is not one fieldRef or resourceFieldRef",
                 "give the value itself: the kubelet refuses a static pod that refers to a Secret or ConfigMap");
  }
  if (!text::trim(env.value).empty()) place.refuse("is set together with a value", "keep one of the two");
}

std::vector<Volume> read_volumes(const Cursor& volumes) {
  std::vector<Volume> result;
  for (const auto& item : volumes.items()) {
    if (!is_entry(item, {"name", "hostPath", "mountPath", "readOnly", "pathType"},
                  "{name: NAME, hostPath: PATH, mountPath: PATH}")) {
      continue;
    }
    result.push_back({item["name"].field().value, item["hostPath"].field().value, item["mountPath"].field().value,
                      item["pathType"].field().value, item["readOnly"].truth(), item.origin()});
  }
  return result;
}

Field read_binary(const Cursor& place) {
  auto binary = place.field();
  if (!binary) return binary;
  // systemd takes no quote or backslash in a program's path. `:` and `@` would be read as a version, and `$` as a
  // variable.
  if (binary.value.starts_with('/') && binary.value.find_first_of("\"'\\$:@") == std::string::npos)
    return {path::clean(binary.value), binary.origin};
  place.refuse("is " + text::quote(binary.value), "give etcd's absolute path, with none of \" ' \\ $ : @ in it");
  return {};
}

Field read_user(const Cursor& place) {
  auto user = place.field();
  if (text::lower(user.value).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.-") == std::string::npos &&
      !user.value.starts_with('-'))
    return user;
  place.refuse("is " + text::quote(user.value) + ", which is no user name", "write it as etcd");
  return {};
}

void read_systemd(const Cursor& systemd, LocalEtcd& etcd) {
  const auto& value = systemd.value();
  if (value.is_null()) return;
  if (value.is_scalar() && doc::kind_of_plain(value.str()) == doc::Value::Kind::boolean && !systemd.truth()) {
    etcd.binary = {no_binary, systemd.origin()};
    etcd.user = {"root", systemd.origin()};
    return;
  }
  const auto problems = systemd.diagnostics().problems.size();
  if (value.is_map()) {
    systemd.refuse_unknown({"binary", "user"});
    etcd.binary = read_binary(systemd["binary"]);
    etcd.user = read_user(systemd["user"]);
  }
  if (!etcd.binary && !etcd.user && systemd.diagnostics().problems.size() == problems)
    systemd.refuse("names no binary", "write it as {binary: /usr/bin/etcd}, or as false for a static pod");
}

}  // namespace

std::string bare_name(std::string_view name) {
  const auto trimmed = text::trim(name);
  return trimmed.substr(std::min(trimmed.find_first_not_of('-'), trimmed.size()));
}

std::vector<Arg> read_args(const Cursor& args) {
  std::vector<Arg> result;
  if (!args.value().is_map()) {
    for (const auto& item : args.items()) {
      if (!is_entry(item, {"name", "value", "mergeMethod"}, "{name: FLAG, value: VALUE}")) continue;
      result.push_back({bare_name(item["name"].field().value), item["value"].field().value, item["name"].origin(),
                        read_merge_method(item["mergeMethod"])});
    }
    return result;
  }
  std::map<std::string, int> lines;
  for (const auto& entry : args.value().entries()) {
    const auto place = args.enter(entry);
    if (const auto [first, fresh] = lines.emplace(entry.key, entry.line); !fresh) {
      place.refuse(fmt::format("is a duplicate: it is also on line {}", first->second), "keep one");
    }
    result.push_back({text::printable(bare_name(entry.key)), place.field().value, place.origin()});
  }
  return result;
}

std::vector<Env> read_envs(const Cursor& envs) {
  std::vector<Env> result;
  for (const auto& item : envs.items()) {
    if (!is_entry(item, {"name", "value", "valueFrom"}, "{name: NAME, value: VALUE}")) continue;
    Env env{item["name"].field().value, item["value"].verbatim().value, item["name"].origin()};
    constexpr auto letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ_.-0123456789";
    if (text::upper(env.name).find_first_not_of(letters) != std::string::npos ||
        env.name.find_first_of("0123456789") == 0) {
      item["name"].refuse("is " + text::quote(env.name) + ", which is no variable name", "use letters, digits and _");
    }
    read_value_from(item["valueFrom"], env);
    result.push_back(std::move(env));
  }
  return result;
}

LocalEtcd read_etcd(const Cursor& etcd, Reach reach) {
  const auto keys = local_keys();
  for (const auto& entry : etcd.value().entries()) {
    if (entry.key == "local" || (entry.key == "external" && entry.value.is_null())) continue;
    const auto place = etcd.enter(entry);
    if (entry.key == "external") {
      place.refuse(
          "is set, so this cluster uses external etcd, and etcdboot manages local etcd only",
          "leave etcd to its owner and use plain `kubeadm init` or `kubeadm join`, or write etcd.local instead");
    } else if (const auto meant = text::closest(entry.key, keys); !meant.empty()) {
      place.refuse("is one level too high", "move it to etcd.local." + meant);
    } else {
      place.refuse("is not a known field", "did you mean etcd.local?");
    }
  }
  const auto local = etcd["local"];
  local.refuse_unknown(keys);
  LocalEtcd result;
  for (const auto& field : local_fields) {
    if (!text::has(field.path, ".")) result.*field.member = local[field.path].field();
  }
  read_systemd(local["systemd"], result);
  if (reach == Reach::cluster) {
    read_backup(local["backup"], result);
  } else if (!local.value()["backup"].is_null()) {
    local["backup"].refuse("is for the whole cluster, but is in one node's document",
                           "move it to the ClusterConfiguration");
  }
  result.advertise_subnets = local["advertiseSubnets"].fields();
  result.server_sans = local["serverCertSANs"].fields();
  result.peer_sans = local["peerCertSANs"].fields();
  result.args = read_args(local["extraArgs"]);
  result.envs = read_envs(local["extraEnvs"]);
  result.volumes = read_volumes(local["extraVolumes"]);
  if (reach == Reach::cluster && result.advertise_address) {
    local["advertiseAddress"].refuse(
        "is " + text::quote(result.advertise_address.value) + ", one node's address, in a document for every node",
        "move it to the node's InitConfiguration or JoinConfiguration, or use advertiseSubnets");
    result.advertise_address = {};
  }
  return result;
}

}  // namespace etcdboot::config
