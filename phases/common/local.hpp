#pragma once

#include <memory>
#include <optional>

#include "lib/cluster/lock.hpp"
#include "lib/cluster/survey.hpp"
#include "lib/node/data.hpp"
#include "phases/run.hpp"

/// This node as it is found, whoever made it, and the way from here into its cluster.
namespace etcdboot::phases {

struct Local {
  node::State state;
  /// The manifest on disk.
  std::optional<manifest::Manifest> installed;
  /// That one, or else the last that is known.
  std::optional<manifest::Manifest> manifest;
  std::string certificates_dir;
  pki::Bundle certificates;
  /// From the member's data, or else from the state; zeros if neither tells.
  etcd::Identity identity;

  /// Throws a preflight Error if this node has no member.
  const manifest::Manifest& require_manifest() const;
};

/// `certificates_dir` is where to look if no manifest says.
Local inspect_node(Run& run, const std::string& certificates_dir = "");
/// The manifest on disk; throws if it is there and no etcd pod.
std::optional<manifest::Manifest> read_installed(const Run& run);

/// The identity for etcd's client port: the health-check client, or another that the CA in force has signed.
net::Tls client_tls(const Run& run, const pki::Bundle& certificates, const std::optional<manifest::Manifest>& manifest);
net::Tls peer_tls(const Run& run, const pki::Bundle& certificates, const std::optional<manifest::Manifest>& manifest);

/// The pair that signs an upload of the config.
pki::Pair signing_pair(const Run& run, const Local& local);

/// `--endpoints`, parsed.
net::Urls typed_endpoints(const Run& run);
/// A client for `--endpoints`, or for this member and the others that it knows of. It has not connected yet.
etcd::Client client_for(const Run& run, const Local& local);

/// Surveys the cluster, asking peer ports for the way if no endpoint answers. Without any answer the survey shows the
/// members that this node last knew, all down; if it knows none, or certificates are refused, it throws.
cluster::Survey survey_from(const Run& run, const Local& local, etcd::Client& client);
/// Likewise, for a change: throws a preflight Error without quorum, and on etcd 3.3.
cluster::Survey survey_for_change(const Run& run, const Local& local, etcd::Client& client);
void require_live_changes(const flags::Release& version);

/// This node's member in the survey, or null.
const cluster::MemberHealth* own_seat(const Local& local, const cluster::Survey& survey);
/// Notes in `state` that the node is this member, and where the others are.
void note_membership(node::State& state, const cluster::Survey& survey, etcd::Id member);

/// The cluster's lock, for work such as "join of cp2".
std::unique_ptr<cluster::Lock> take_lock(Run& run, etcd::Client& client, const std::string& work);
/// Moves leadership away from `member` if it has it, and says so.
void hand_over_leadership(const Run& run, const etcd::Client& client, const cluster::Survey& survey, etcd::Id member);

/// The verified config in etcd, or "" if none is stored.
std::string read_stored_config(etcd::Client& client);

}  // namespace etcdboot::phases
