#pragma once

#include <ctime>

#include "lib/etcd/client.hpp"
#include "lib/pki/certificate.hpp"

/// What each node tells the others about itself, through etcd. Any client can write a key, so a report is signed.
namespace etcdboot::cluster {

/// Stands for an upload in the attempt to put our flags back into a manifest that kubeadm has written.
constexpr const char* after_kubeadm = "after-kubeadm";

/// A node's attempt to apply one upload of the stored config, while it runs or if it has not succeeded.
struct Attempt {
  enum class Kind {
    none,
    running,
    /// etcd was restarted with the upload, and rolled back. The timer does not retry it.
    failed,
    /// A check on the node refuses the upload. Each pass of `maintain` repeats the check.
    refused,
    /// The restart would cause an outage, which an operator must agree to.
    needs_outage,
  };
  Kind kind = Kind::none;
  /// `Upload::id`; or `Trust::id`, for a restart that only the record of trust asks for.
  std::string upload = {};
  std::string cause = {};
  /// What a refusal is about, such as another member's name or peer URL.
  Strings subjects = {};

  doc::Value to_json() const;
  static Attempt from_json(const doc::Value& json);
  bool operator==(const Attempt&) const = default;
};

/// What a node last saw in the backup store.
struct BackupNote {
  /// `etcd.local.backup.to`.
  std::string store = {};
  /// The date of this cluster's newest snapshot there, or 0.
  std::time_t newest = 0;
  /// Why this node's last backup failed, or "".
  std::string fault = {};
  /// Why the old versions of what this node has last pruned stay in a versioned bucket, or "".
  std::string versions_fault = {};

  doc::Value to_json() const;
  static BackupNote from_json(const doc::Value& json);
  bool operator==(const BackupNote&) const = default;
};

/// How far a node has followed the record of trust.
struct TrustNote {
  /// `Trust::order` of the node's copy of the record.
  std::uint64_t order = 0;
  /// What that copy still requires of the node.
  bool needs_certificates = false;
  bool needs_restart = false;
  /// The serial numbers of the node's certificates and their intermediates. Empty if its release does not report them.
  Strings serials = {};
  /// The pins of the CAs in the node's ca.crt.
  Strings authorities = {};
  /// The pin of the CA whose key the node signs with, or ""; and the pins of the CAs whose keys it keeps as spares.
  std::string key = {};
  Strings spare_keys = {};
  /// Whether the node's member has `listen-client-http-urls`.
  bool splits_client_ports = false;
  /// Whether the node joined under a rotation's new CA, and so has no certificates from the old CA.
  bool has_only_new_ca = false;
  /// How many of the record's revoked certificates the member refuses. The record only ever appends to them.
  std::uint64_t refused = 0;

  /// Whether the node has this CA's key, in use or as a spare.
  bool has_key(const std::string& pin) const { return !pin.empty() && (key == pin || contains(spare_keys, pin)); }
};

/// A value that a node's own layer gives, as it may be shown.
struct OwnValue {
  std::string name;
  std::string value;
  /// The file, the patch or the command line.
  std::string source;
  bool is_patched = false;
};

/// A report has no timestamp, so that it changes only when the node does.
struct Report {
  /// A digest of the stored config that the member was last rendered with.
  std::string config = {};
  /// Whether the member's manifest or unit has been edited by hand since it was rendered.
  bool is_edited = false;
  /// The most important attempt comes first.
  std::vector<Attempt> attempts = {};
  /// When the first of the node's certificates expires, or 0.
  std::time_t certificates_expire = 0;
  BackupNote backup = {};
  TrustNote trust = {};
  /// The certificate whose key has signed the report.
  std::string signer = {};
  /// The version of the node's etcdboot. A report without one is from 0.1.0.
  std::string version = {};
  /// The image or binary of the member's etcd, as `member::Spec::image` gives it.
  std::string program = {};
  /// The version that the member's binary has now, if that is another than it was rendered for; or "".
  std::string replaced_by = {};
  /// Whether `kubeadm upgrade` has written the member's manifest.
  bool is_overwritten = false;
  /// Whether the member's flags say how long history is kept.
  bool sets_retention = false;
  /// Whether the member's disk had no room for a defragmentation at the last pass.
  bool lacks_room = false;
  std::vector<OwnValue> own_values = {};

  /// The attempt at this upload; its kind is `none` if there was none.
  Attempt attempt_at(const std::string& upload) const;
  /// Ignores `signer`.
  bool operator==(const Report& other) const;
};

/// Nothing unless a member has signed the value, for these ids.
std::optional<Report> verify_report(const std::string& value, etcd::Id cluster_id, etcd::Id member_id,
                                    const std::string& authority, const Strings& revoked = {});

std::string report_key(etcd::Id member_id);
/// The cluster id that a stored report claims, or 0. A database names its cluster nowhere else.
etcd::Id cluster_of_report(const std::string& value);

/// An entry for every member that has a report key. It is empty if the report does not verify.
using Reports = std::map<etcd::Id, std::optional<Report>>;

Reports read_reports(etcd::Client& client, etcd::Id cluster_id, const std::string& authority, const Strings& revoked);
/// Writes the report unless etcd has an equal one, and calls `before` just ahead of writing. Throws a Failure.
void write_report(etcd::Client& client, etcd::Id cluster_id, etcd::Id member_id, const Report& report,
                  const pki::Pair& peer, const std::function<void()>& before);
void erase_report(etcd::Client& client, etcd::Id member_id);

}  // namespace etcdboot::cluster
