#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/cluster/history.hpp"
#include "lib/cluster/reports.hpp"
#include "lib/etcd/types.hpp"
#include "lib/host/files.hpp"
#include "lib/manifest/patch.hpp"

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
  /// Lowest layer first.
  std::vector<Source> sources;
  std::vector<manifest::Patch> patches;
  bool allow_unknown_flags = false;

  bool operator==(const OwnLayer&) const = default;
};

/// The name under which a layer keeps what was adopted from a member that etcdboot did not make.
constexpr const char* adopted_source = "adopted";

/// The name under which a layer keeps all the settings of another tool's member. They lie below the stored config.
constexpr const char* former_source = "former unit";

/// The service from which `adopt` has taken the member, and the member as it ran there.
struct Former {
  std::string service = {};
  std::string member = {};
};

/// An image that `kubeadm upgrade` has brought. It stays for as long as the config names the same older one.
struct KeptImage {
  std::string image = {};
  std::string instead_of = {};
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
  /// The last manifest or unit that etcdboot installed and did not roll back.
  std::string member;
  /// The paths that were set aside. `reset --purge` may delete only these.
  Strings set_aside;
  /// Whether the manifest has a learner's startup probe. It keeps that probe after promotion, to avoid a restart.
  bool began_as_learner = false;
  /// Whether the member lacks some of what `stored_config` says, until the next apply.
  bool lags_stored_config = false;
  /// The upload that was last rolled back on this node. A successful apply clears it.
  cluster::Attempt failed_attempt = {};
  KeptImage kept_image = {};
  Former former = {};
  /// The manifest or unit that `member stop` has taken away, or "".
  std::string stopped_member = {};
  /// The history that a restore or recovery has begun here. etcd has no record of it if the member did not start then.
  cluster::History begun = {};
};

/// One of etcdboot's own files cannot be parsed.
class DamagedFile : public Error {
 public:
  using Error::Error;
};

/// Throws DamagedFile, or an Error if a newer etcdboot wrote it.
State load_state(const host::Files& files);
/// As `load_state`, but a damaged state counts as empty. It is for the commands that must work on a damaged node.
State load_state_or_none(const host::Files& files);
void save_state(const host::Files& files, const State& state);
void clear_state(const host::Files& files);

/// Copies the state file into `folder`, if it holds a node layer.
void back_up_state(const host::Files& files, const std::string& folder);

}  // namespace etcdboot::node
