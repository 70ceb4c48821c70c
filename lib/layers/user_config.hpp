#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lib/host/files.hpp"
#include "lib/node/state.hpp"
#include "lib/render/inputs.hpp"

namespace etcdboot::layers {

// The names by which messages refer to the sources of config.
constexpr const char* command_line_source = "command line";
constexpr const char* standard_input_source = "standard input";
constexpr const char* stored_source = "stored config";
constexpr const char* kubeadm_source = "kubeadm-config";

/// The files that the user named, and the settings that lie over them.
struct ConfigSources {
  Strings files = {};
  Strings etcd_args = {};
  Strings forget = {};
  std::string patches = {};
  std::string node_name = {};
  std::string advertise_address = {};
  std::string api_address = {};
  std::string cert_dir = {};
  std::string image_repository = {};
  std::string kubernetes_version = {};
  bool allow_unknown_flags = false;
};

/// The config that this run was given: each file, then the command line.
struct UserConfig {
  struct Part {
    std::string name;
    config::Documents documents;
  };
  /// What is to be dropped from the node's layer: as typed, and as a path.
  struct Forgotten {
    std::string name;
    std::string path;
  };

  std::vector<Part> parts;
  std::vector<manifest::Patch> patches;
  /// The directory of the patches, if one was given; and that directory as typed, which starts each patch's path.
  std::string patches_dir;
  std::string typed_patches_dir;
  std::vector<Forgotten> forgotten;
  bool allow_unknown_flags = false;
  std::optional<Duration> timeout;
  /// What was wrong with the files. Rendering reports it together with its own findings.
  Diagnostics diagnostics;

  /// Whether a file holds a ClusterConfiguration.
  bool has_cluster_file() const;
  /// Whether the user has given no config at all.
  bool is_blank() const;
  /// Drops the node documents that fail `keep`. The command line stays.
  void keep_nodes(const std::function<bool(const config::Node&)>& keep);
  /// Lays this config over `inputs`.
  void add_to(render::Inputs& inputs) const;
  render::Inputs inputs() const;
};

/// Reads the files and the settings.
UserConfig read_user_config(const host::Files& files, const ConfigSources& sources);
/// Reads the patches and the timeout that the remaining node documents name.
void read_node_settings(const host::Files& files, UserConfig& user);
/// Reads the files, keeps the node documents of this kind, and then calls `read_node_settings`.
UserConfig read_user_config(const host::Files& files, const ConfigSources& sources, config::Node::Kind kind);

}  // namespace etcdboot::layers
