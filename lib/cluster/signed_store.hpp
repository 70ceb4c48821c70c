#pragma once

#include "lib/backup/store.hpp"
#include "lib/cluster/backup_trust.hpp"

namespace etcdboot::cluster {

/// A backup store as it was last listed, with its files' signatures, each of which is read once.
class SignedStore {
 public:
  /// Lists the store.
  SignedStore(backup::Settings settings, std::unique_ptr<backup::Store> store);

  const backup::Settings& settings() const { return settings_; }
  backup::Store& files() { return *store_; }
  const backup::Listing& listing() const { return listing_; }
  /// The segments stay as they were listed.
  void list_again();
  /// Lists these anew, and gives each of which the store has the file or the signature; the oldest first.
  std::vector<backup::Segment> list_segments(const backup::SegmentDates& dates);
  /// Whether the file and its signature are both listed.
  bool has_signed(const std::string& name) const;

  /// Null if the file has none that is sound in itself. Throws if the store does not give it.
  const BackupSignature* signature(const std::string& name);
  Signer signer_of(const std::string& name, const Signers& signers);
  /// Whether a member has signed the file, and it is listed with the size that was signed.
  bool is_sound(const std::string& name, const Signers& signers);
  /// The content of a trust file. Throws if it is larger than any is.
  std::string read(const std::string& name);
  /// The records that are whole, whoever has signed them; the oldest first.
  std::vector<BackupRecord> read_records();
  /// Throws if the newest record of this history that may be a member's was not among those, since to pass over it
  /// might bring back what only it revokes.
  void require_newest_record(const backup::HistoryName& history, const Signers& signers) const;

  /// Stores a file of at most about `signature.size` bytes, and once the store lists it whole, the signature that
  /// `signer` gives it. With no key there the file stays unsigned.
  void put(BackupSignature signature, const backup::Source& source, const pki::Pair& signer);
  /// Deletes a file and then its signature. Returns true if the store has only hidden them.
  bool remove(const std::string& name);

 private:
  struct RecordFile {
    backup::HistoryName history;
    /// "" if even the signature could not be read.
    std::string signer = {};
    std::optional<Error> fault = {};
  };
  BackupRecord read_record(const backup::TrustFile& file, const BackupSignature& said);

  backup::Settings settings_;
  std::unique_ptr<backup::Store> store_;
  backup::Listing listing_;
  std::map<std::string, std::optional<BackupSignature>> signatures_;
  std::vector<RecordFile> record_files_;
};

}  // namespace etcdboot::cluster
