#pragma once

#include <string>
#include <string_view>

#include "lib/config/cursor.hpp"
#include "lib/config/types.hpp"

namespace etcdboot::config {

/// The kubeadm documents in a file's bytes, those inside a `kubeadm-config` ConfigMap included. Checks their shape;
/// what the values mean is checked when they are merged. Problems go to `diagnostics`.
Documents read(std::string_view bytes, const std::string& source, Diagnostics& diagnostics);
/// Reads YAML that `to_yaml` wrote, without line numbers, which would mean nothing to the user. Throws on a problem.
Documents read_saved(std::string_view yaml, const std::string& source);

/// Whether a document is for the whole cluster, or for one node.
enum class Reach { cluster, node };

/// The `etcd` section of a document.
LocalEtcd read_etcd(const Cursor& etcd, Reach reach);
/// `extraArgs`, as a map or as a list.
std::vector<Arg> read_args(const Cursor& args);
std::vector<Env> read_envs(const Cursor& envs);
/// A flag's name without its leading dashes.
std::string bare_name(std::string_view name);

}  // namespace etcdboot::config
