#pragma once

#include <cstdint>
#include <ctime>
#include <map>
#include <optional>
#include <string>
#include <vector>

/// A store has no index: its files' names say what it holds.
namespace etcdboot::backup {

/// Identifies a history: one line of writes. It takes both fields, since a cluster that is founded again under the same
/// names has the same id, and a restored cluster has the same founding mark.
struct HistoryName {
  std::uint64_t cluster_id = 0;
  /// Eight hex digits of the founding mark's digest; "" if the mark has not been read.
  std::string founding = {};

  static HistoryName of(std::uint64_t cluster_id, const std::string& founding_mark);
  /// False if the founding mark was not read, or the cluster has none. It gets one with its first stored config.
  bool has_mark() const;
  /// Such as `cdf818194e3a8c32-5e1f07ab`.
  std::string str() const;
  bool operator==(const HistoryName&) const = default;
};

struct Snapshot {
  std::time_t time = 0;
  HistoryName history = {};
  bool is_encrypted = false;
  /// As it is stored.
  std::uint64_t size = 0;
  bool is_compressed = false;
  /// Whether it was saved between two periods, so that changes can follow it. Its name has `.extra` before `.db`.
  bool is_extra = false;

  /// Such as `etcd-20260131T120000Z-cdf818194e3a8c32-5e1f07ab.db.zst.age`.
  std::string name() const;
  /// Nothing unless `name` is exactly what `name()` gives for some snapshot.
  static std::optional<Snapshot> parse(const std::string& name);
};

/// The changes that one pass has saved: all from the revision `first` to `last`.
struct Segment {
  /// The second in which the cluster was found at `last`.
  std::time_t time = 0;
  HistoryName history = {};
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  /// Random hex digits, as two nodes may save the same changes at once.
  std::string tag = {};
  bool is_encrypted = false;

  /// Such as `changes/cdf818194e3a8c32-5e1f07ab/20260131/120100-812-907-90c3a1d4.zst.age`. Names sort by their dates.
  std::string name() const;
  static std::optional<Segment> parse(const std::string& name);
};

/// Some segments of one history, by their dates.
struct SegmentDates {
  HistoryName history = {};
  std::time_t since = 0;
  /// Not included. By default the year 5138.
  std::time_t until = 100'000'000'000;

  /// The history's folder, with its slash.
  std::string folder() const;
  /// Every name of this date sorts after the result, and every earlier one before it.
  std::string start_of(std::time_t time) const;
  bool has(const std::string& name) const { return name > start_of(since) && name < start_of(until); }
};

/// What a store holds besides snapshots, so that it is enough alone.
struct TrustFile {
  enum class Kind { record, ca_key };

  Kind kind = Kind::record;
  std::time_t time = 0;
  HistoryName history = {};
  /// Hex digits that differ for each content, so that a listing shows what the store lacks.
  std::string tag = {};

  /// Such as `trust/record-20260131T120000Z-cdf818194e3a8c32-5e1f07ab-90c3a1d4.json`.
  std::string name() const;
  static std::optional<TrustFile> parse(const std::string& name);
};

/// How every snapshot's name begins, and the name of every other file.
constexpr const char* name_prefix = "etcd-";
constexpr const char* trust_folder = "trust/";
constexpr const char* changes_folder = "changes/";

/// The name of the file that has the signature of a snapshot, a segment or a trust file.
std::string signature_name(const std::string& name);
/// The reverse; "" if `name` is no such signature's.
std::string signed_name(const std::string& name);

struct Dated {
  std::time_t time;
  HistoryName history;
};
/// Nothing unless it is a snapshot, a segment, a trust file or a signature. Every other file is somebody else's.
std::optional<Dated> date_and_history(const std::string& name);

/// The size of each file, by name.
using Listing = std::map<std::string, std::uint64_t>;
/// Both give the oldest first.
std::vector<Snapshot> snapshots_in(const Listing& listing);
std::vector<TrustFile> trust_files_in(const Listing& listing, TrustFile::Kind kind);

}  // namespace etcdboot::backup
