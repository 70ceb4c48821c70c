#pragma once

#include <optional>
#include <string>

#include "tests/simulation/etcd_state.hpp"
#include "tests/simulation/file_system.hpp"

/// The fake etcd's files, in formats that etcdboot's own readers take. The WAL holds the whole log, so a history goes
/// wherever that file is copied or renamed to.
namespace etcdboot::sim {

constexpr const char* wal_name = "/0000000000000000-0000000000000000.wal";

struct Wal {
  Id member_id = 0;
  Id cluster_id = 0;
  std::uint64_t term = 0;
  std::size_t committed = 0;
  Log log = {};

  /// Nothing if it is damaged.
  static std::optional<Wal> parse(std::string_view bytes);
  std::string bytes() const;
  State committed_state() const;
  /// The first that has this revision, or else the last that is committed.
  State state_at(std::uint64_t revision, std::vector<Event>* events = nullptr) const;
};

/// An entry replaces those from its index on. Indexes start at 1.
void append_entry(std::string& wal, std::size_t index, const Entry& entry);
void append_hard_state(std::string& wal, std::uint64_t term, std::size_t committed);

/// A bbolt file.
std::string database_bytes(const State& state, std::size_t applied);
bool is_database(std::string_view bytes);
/// All that a restore keeps of it; nothing if it is damaged.
State state_in_database(const std::string& bytes);
/// What a snapshot holds, with the history that it is from, if etcdboot has folded changes into it.
std::optional<State> folded_state(const std::string& bytes);
/// The database and its digest.
std::string snapshot_bytes(const State& state);

/// `etcdutl snapshot restore`, whose output begins `history` and is not synced. `words` name paths on `disk`.
/// Returns why it failed, or "".
std::string restore_snapshot(FileSystem& disk, const Strings& words, std::uint64_t history);

/// etcd derives these from the founders' peer URLs and the token, so founding again gives the same ids.
Id founder_id(const net::Urls& peer_urls, const std::string& token);
Id cluster_id_of(std::vector<Id> founders);

}  // namespace etcdboot::sim
