#pragma once

#include <ctime>

#include "lib/etcd/client.hpp"
#include "lib/pki/certificate.hpp"

/// What each node tells the others of itself, through etcd. Any client can write a key, so a report is signed.
namespace etcdboot::cluster {

/// A node's try at one upload of the stored config, if it has not simply worked.
struct Attempt {
  enum class Kind {
    none,
    running,
    /// etcd was restarted with it, and rolled back. No timer tries that again.
    failed,
    /// A check on that node stands in the way, and is made again at each pass.
    refused,
    /// The restart would be an outage, which takes a person.
    needs_outage,
  };
  Kind kind = Kind::none;
  /// `Upload::id`; or `Trust::id`, for a restart that only the record of trust asks for.
  std::string upload = {};
  std::string cause = {};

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
  /// Why this node's last try failed, or "".
  std::string fault = {};

  doc::Value to_json() const;
  static BackupNote from_json(const doc::Value& json);
  bool operator==(const BackupNote&) const = default;
};

/// How a node stands to the record of trust.
struct TrustNote {
  /// `Trust::order` of its copy.
  std::uint64_t order = 0;
  /// What that one still asks of it.
  bool needs_certificates = false;
  bool needs_restart = false;
  /// Those that its certificates and their intermediates have. Empty from a release that does not tell.
  Strings serials = {};
  /// The pins of the CAs in its file.
  Strings authorities = {};
  /// The pin of the CA whose key it signs with, or ""; and of those whose keys it keeps beside that.
  std::string key = {};
  Strings spare_keys = {};
  /// Whether its member has `listen-client-http-urls`.
  bool splits_client_ports = false;
  /// Whether it has joined under a rotation's new CA, and so keeps no certificates from the old one.
  bool has_only_new_ca = false;

  /// In use, or as a spare.
  bool has_key(const std::string& pin) const { return !pin.empty() && (key == pin || contains(spare_keys, pin)); }
};

/// It has no date of its own, so that it changes only when the node does.
struct Report {
  /// A digest of the stored config that the member was last rendered with.
  std::string config = {};
  /// Whether its definition has been changed by hand since.
  bool is_edited = false;
  /// The weightiest first.
  std::vector<Attempt> attempts = {};
  /// When the first of its certificates ends, or 0.
  std::time_t certificates_end = 0;
  BackupNote backup = {};
  TrustNote trust = {};
  /// The certificate that it is signed with.
  std::string signer = {};
  /// The node's etcdboot. One that does not tell is 0.1.0.
  std::string version = {};
  /// Where its member's etcd comes from, as `member::Spec::image` has it.
  std::string program = {};

  /// That at this upload, or one of no kind.
  Attempt attempt_at(const std::string& upload) const;
  /// The signer does not count.
  bool operator==(const Report& other) const;
};

/// Nothing unless a member has signed the value, for these ids.
std::optional<Report> verify_report(const std::string& value, etcd::Id cluster_id, etcd::Id member_id,
                                    const std::string& authority, const Strings& revoked = {});

std::string report_key(etcd::Id member_id);
/// The cluster that a stored value says that it is for, or 0. A database names its cluster nowhere else.
etcd::Id cluster_of_report(const std::string& value);

/// Every member that has a key there, with what that gives.
using Reports = std::map<etcd::Id, std::optional<Report>>;

Reports read_reports(etcd::Client& client, etcd::Id cluster_id, const std::string& authority, const Strings& revoked);
/// Writes it unless it is there already, and calls `before` ahead of that. Throws a Failure.
void write_report(etcd::Client& client, etcd::Id cluster_id, etcd::Id member_id, const Report& report,
                  const pki::Pair& peer, const std::function<void()>& before);
void erase_report(etcd::Client& client, etcd::Id member_id);

}  // namespace etcdboot::cluster
