#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/diag/descriptor.hpp"
#include "lib/etcd/types.hpp"
#include "lib/host/files.hpp"
#include "lib/manifest/patch.hpp"
#include "lib/pki/bundle.hpp"

/// etcdboot's own files on a node. docs/architecture.md describes their formats.
namespace etcdboot::node {

constexpr const char* state_dir = "/var/lib/etcdboot";
constexpr const char* backups_dir = "/var/lib/etcdboot/backups";

/// Config documents, as YAML without secrets, under the name of the file or flag that gave them.
struct Source {
  std::string name;
  std::string yaml;

  bool operator==(const Source&) const = default;
};

/// What this node adds to the cluster-wide config.
struct OwnLayer {
  /// Low to high.
  std::vector<Source> sources;
  std::vector<manifest::Patch> patches;
  bool allow_unknown_flags = false;
};

struct State {
  /// Not 0 from the moment that the node has been a member, until it is reset.
  etcd::Id member_id = 0;
  etcd::Id cluster_id = 0;
  /// Where other members were last seen. These only say where to ask: membership is always read from etcd.
  net::Urls endpoints;
  net::Urls peer_urls;
  /// The invite file, discovery file or endpoint that the node joined by.
  std::string joined_by;

  /// Nothing if etcdboot has not rendered this member from its config, as on a node that kubeadm made.
  std::optional<OwnLayer> layer;
  std::string kubeadm_config;
  /// A copy of the config in etcd, for when etcd is down.
  std::string stored_config;
  /// The last manifest that etcdboot wrote and saw healthy.
  std::string manifest;
  /// What was set aside, which is all that `reset --purge` may delete.
  Strings set_aside;
};

/// The command in progress. It is on disk before each step that a rerun must know of.
struct Journal {
  /// The command's name, and how far it has come.
  std::string command;
  std::string stage;
  etcd::Id member_id = 0;
  net::Urls old_peer_urls = {};
  net::Urls new_peer_urls = {};
  net::Urls endpoints = {};
  std::string old_manifest = {};
  std::string new_manifest = {};
  /// Never with the CA key.
  pki::Bundle old_certificates = {};
  /// For an upgrade that cannot be taken back: the new image with the old flags.
  std::string fallback_manifest = {};
  /// A digest of the command's inputs, which tells a rerun from another command.
  std::string inputs = {};
  /// The snapshot that was taken before an upgrade.
  std::string snapshot = {};
  /// Names what this command sets aside.
  std::string stamp = {};
  /// The state to save when the command has succeeded.
  State next = {};
};

State load_state(const host::Files& files);
void save_state(const host::Files& files, const State& state);
void clear_state(const host::Files& files);

/// Copies the state file into `folder`, if it holds a node layer.
void back_up_state(const host::Files& files, const std::string& folder);

std::optional<Journal> load_journal(const host::Files& files);
void save_journal(const host::Files& files, const Journal& journal);
/// Saves the journal at a new stage. If that fails, `journal` keeps its old one, as the disk does.
void enter_stage(const host::Files& files, Journal& journal, const char* stage);
void clear_journal(const host::Files& files);

/// Keeps two commands on one node apart, for as long as it lives.
class Guard {
 public:
  /// Throws a preflight Error if another command is running.
  explicit Guard(const host::Files& files);
  /// The same on every run, and different on every node.
  const std::string& node_id() const { return node_id_; }

 private:
  Descriptor lock_;
  std::string node_id_;
};

}  // namespace etcdboot::node
