#pragma once

#include <ctime>

#include "lib/backup/names.hpp"
#include "lib/etcd/client.hpp"

/// A history is one line of writes. A founding, a restore and a recovery each begin one.
namespace etcdboot::cluster {

/// A restored or recovered cluster keeps here what it comes from.
constexpr const char* history_key = "/etcdboot/history";

/// Where a history has left its parent.
struct Fork {
  /// Its cluster id is 0 if the snapshot did not tell.
  backup::HistoryName parent = {};
  /// The parent's last revision that the child has.
  std::uint64_t revision = 0;
  std::time_t time = 0;
  /// Whether the child began on a node or in a slot of the parent's, as a trial on a test host does not.
  bool is_in_place = false;
  /// The peer URLs of the parent's other members.
  net::Urls former_urls = {};
};

struct History {
  backup::HistoryName name = {};
  /// Its own first, then its parent's, and so on. None for a founding, or for a restore by another tool.
  std::vector<Fork> forks = {};
  /// The histories that a restore has ended on its node without taking their data, as when an older backup is restored
  /// after a newer one. It has taken over from them as from a parent, at revision 0.
  std::vector<Fork> replaced = {};

  /// From the values of the config's key and of the one above, either of which may be "". A record that came with a
  /// snapshot which another tool has restored is the parent's, and does not count. For a `cluster_id` of 0 any does.
  static History of(etcd::Id cluster_id, const std::string& stored_config, const std::string& record);
  /// The history that begins at `fork`, whose parent is this one. It has no name until its cluster runs.
  History child(Fork fork) const;
  /// Notes those of `others` that are not in its line as replaced.
  void replace(const std::vector<Fork>& others);
  /// Its forks, and then the replaced.
  std::vector<Fork> forerunners() const;
  net::Urls former_urls() const;

  doc::Value to_json() const;
  static History from_json(const doc::Value& json);
};

/// As the member that answers has it, with or without quorum. Throws a Failure.
History read_history(etcd::Client& client, etcd::Id cluster_id);

/// A copy of the data: a cluster that runs, a volume, or a backup. What is not known of it is 0 or empty.
struct Copy {
  History history = {};
  std::uint64_t revision = 0;
  /// Its history could take writes until then at least.
  std::time_t live_at = 0;
  std::vector<etcd::Member> members = {};
  /// Of a cluster that takes writes now.
  etcd::Id leader = 0;
};

enum class Relation {
  same,
  /// Of the same history, and from before a voter was added. It might find a quorum of its own.
  behind,
  /// The other was restored or recovered from it, at any remove, and has taken over.
  parent,
  child,
  /// Both have gone on from the same data, so each may hold writes that the other lacks.
  rival,
  /// From another founding.
  stranger,
  unknown,
};

/// What `copy` is to `other`. Whatever chooses between two copies asks this.
Relation compare(const Copy& copy, const Copy& other);
/// Where the line that leads to `history` has left or replaced `ancestor`, or null.
const Fork* fork_from(const backup::HistoryName& ancestor, const History& history);

}  // namespace etcdboot::cluster
