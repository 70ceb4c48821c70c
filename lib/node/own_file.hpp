#pragma once

#include <optional>
#include <string>

#include "lib/node/state.hpp"

/// Reading and writing that the node's JSON files have in common. Only lib/node includes this header.
namespace etcdboot::node {

constexpr const char* state_file = "/var/lib/etcdboot/node.json";
constexpr const char* journal_file = "/var/lib/etcdboot/journal.json";
constexpr const char* upkeep_file = "/var/lib/etcdboot/upkeep.json";
constexpr const char* last_seen_file = "/var/lib/etcdboot/last-seen.json";
constexpr const char* id_file = "/var/lib/etcdboot/id.json";

DamagedFile damaged_file(const std::string& path);
/// Throws DamagedFile, or an Error if a newer etcdboot wrote it.
std::optional<doc::Value> read_own_file(const host::Files& files, const std::string& path);
void write_own_file(const host::Files& files, const std::string& path, doc::Value json);

etcd::Id id_in(const doc::Value& json);
net::Urls urls_in(const doc::Value& json);
doc::Value to_json(const State& state);
State state_from(const doc::Value& json);

}  // namespace etcdboot::node
