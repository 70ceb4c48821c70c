#pragma once

#include <ctime>

#include "lib/backup/names.hpp"
#include "lib/etcd/client.hpp"

/// A history is one line of writes. A founding, a restore and a recovery each begin one.
namespace etcdboot::cluster {

/// The key in which a restored or recovered cluster records its ancestors.
constexpr const char* history_key = "/etcdboot/history";

/// The point at which a history branched off its parent.
struct Fork {
  /// Its cluster id is 0 if the snapshot did not tell.
  backup::HistoryName parent = {};
  /// The parent's last revision that the child has.
  std::uint64_t revision = 0;
  std::time_t time = 0;
  /// Whether the child began on one of the parent's nodes, or in one of its slots. A trial restore on a test host does
  /// not.
  bool is_in_place = false;
  /// The peer URLs of the parent's other members.
  net::Urls former_urls = {};
};

struct History {
  backup::HistoryName name = {};
  /// The fork that began this history, then the one that began its parent, and so on. Empty after a founding, or after
  /// a restore by another tool.
  std::vector<Fork> forks = {};
  /// The histories that a restore has ended on its node without taking their data, as when an older backup is restored
  /// after a newer one. Each counts as a parent that was left at revision 0.
  std::vector<Fork> replaced = {};

  /// Reads the values of `config_key` and `history_key`, either of which may be "". A record for another cluster id is
  /// ignored: it came with a snapshot that another tool has restored. A `cluster_id` of 0 accepts any record.
  static History of(etcd::Id cluster_id, const std::string& stored_config, const std::string& record);
  /// The history that begins at `fork`, whose parent is this one. It has no name until its cluster runs.
  History child(Fork fork) const;
  /// Adds to `replaced` each of `others` that this history does not know yet.
  void replace(const std::vector<Fork>& others);
  /// `forks`, followed by `replaced`.
  std::vector<Fork> predecessors() const;
  net::Urls former_urls() const;

  doc::Value to_json() const;
  static History from_json(const doc::Value& json);
};

/// The history as the member that answers knows it, with or without quorum. Throws a Failure.
History read_history(etcd::Client& client, etcd::Id cluster_id);

/// A copy of the data: a running cluster, a volume, or a backup. A field that is not known is 0 or empty.
struct Copy {
  History history = {};
  std::uint64_t revision = 0;
  /// The latest time at which its history is known to have accepted writes.
  std::time_t live_at = 0;
  std::vector<etcd::Member> members = {};
  /// Set only for a cluster that accepts writes now.
  etcd::Id leader = 0;
};

enum class Relation {
  same,
  /// The copy has the same history, but dates from before a voter was added. It might form a quorum of its own.
  behind,
  /// The other copy was restored or recovered from this one, directly or not, and has taken over.
  parent,
  child,
  /// Both copies have continued from the same data, so each may hold writes that the other lacks.
  rival,
  /// The copies come from different foundings.
  stranger,
  unknown,
};

/// How `copy` relates to `other`. All code that chooses between two copies calls this.
Relation compare(const Copy& copy, const Copy& other);
/// The fork at which `history`, or one of its ancestors, left or replaced `ancestor`; or null.
const Fork* fork_from(const backup::HistoryName& ancestor, const History& history);

}  // namespace etcdboot::cluster
