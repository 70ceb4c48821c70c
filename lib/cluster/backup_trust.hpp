#pragma once

#include "lib/cluster/history.hpp"
#include "lib/cluster/trust.hpp"

/// Whoever can write to a backup store can put any file there, and encrypt it to the recipients. So a member signs each
/// file, and the store holds what it takes to judge the signers.
namespace etcdboot::cluster {

/// Where a snapshot or a segment ends. A node cannot decrypt either, so the signature tells it.
struct BackupEnd {
  /// 0 if it is not told.
  std::uint64_t revision = 0;
  /// By this time the cluster had that revision.
  std::time_t time = 0;
  /// `tag_of_revision`, or "".
  std::string tag = {};
  /// For a snapshot, what no change shows: `etcd::read_auth_state`, and the members' oldest series; or 0 and "".
  std::uint64_t auth = 0;
  std::string series = {};
};

/// Stands for an `etcd::RevisionDigest`, from which one could guess a short value. "" if either is.
std::string tag_of_revision(const std::string& digest, const std::string& founding_mark);

/// What a member says of one file in the store.
struct BackupSignature {
  std::string name = {};
  std::uint64_t stored_size = 0;
  /// The size and the SHA-256, in hex, of the content before compression and encryption.
  std::uint64_t size = 0;
  std::string sha256 = {};
  /// `tag_of` the recipients.
  std::string recipients = {};
  /// `Trust::count_ended` as the signer knew it.
  std::uint64_t ended = 0;
  /// The signer's certificate, with its intermediates.
  std::string signer = {};
  BackupEnd end = {};

  std::string signed_with(const pki::Pair& pair) const;
  /// Nothing unless the text is about `name`, and is signed by the certificate in it, whoever that may be.
  static std::optional<BackupSignature> verify(const std::string& text, const std::string& name);
};

/// Eight hex digits that stand for these texts, in any order.
std::string tag_of(Strings texts);

/// All that a host needs to know of a cluster, besides its data and its CA's key. It holds no secret.
struct BackupRecord {
  History history = {};
  /// The content of ca.crt.
  std::string authority = {};
  Trust trust = {};
  /// A ClusterConfiguration with only the backup section of the stored config, and the order of that upload.
  std::string backup = {};
  std::uint64_t upload_order = 0;
  /// These two are known only of one that has been read from a store.
  std::time_t time = 0;
  std::string signer = {};

  std::string text() const;
  /// Nothing if the text is no record. Throws if a newer etcdboot wrote it.
  static std::optional<BackupRecord> parse(const std::string& text);
  /// Differs for each record that says something new.
  std::string tag() const;
};

/// Who has signed a file.
enum class Signer {
  member,
  /// The file has no signature.
  nobody,
  /// The signature is damaged, or is another file's.
  forged,
  other_ca,
  client,
  /// A member that had been revoked, or whose CA had been dropped, by the file's date.
  revoked,
};

/// Whose signatures count.
struct Signers {
  /// The CAs with the former ones, and without.
  std::string authorities = {};
  std::string in_use = {};
  /// The records whose revocations hold.
  std::vector<BackupRecord> binding = {};

  /// As a host with these certificates judges, once it has seen those of `records` that its CA has signed.
  static Signers of(const pki::Bundle& certificates, const std::vector<BackupRecord>& records = {});
  /// For a file of this history and date.
  Signer judge(const std::string& certificate, const backup::HistoryName& history, std::time_t time) const;
  /// Whether the certificate may sign from now on.
  bool may_sign(const std::string& certificate, const backup::HistoryName& history) const;
};

}  // namespace etcdboot::cluster
