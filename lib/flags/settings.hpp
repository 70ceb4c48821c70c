#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/config/types.hpp"
#include "lib/net/url.hpp"

namespace etcdboot::flags {

enum class Scope { defaults, cluster, node };

/// A value that a higher layer overrode, or that a rule dropped.
struct Displaced {
  std::string name;
  std::string value;
  Origin origin;
};

/// What was done to a flag, and why.
struct Note {
  /// A displacement tells of a flag that is also among the setting's `displaced`.
  enum class Kind { rewrite, displacement };
  std::string text;
  Kind kind = Kind::rewrite;
};

/// One flag on its way through the pipeline.
struct Setting {
  std::string name;
  /// The value as it is rendered, with any `$(VAR)` left for the kubelet.
  std::string value;
  /// The value as etcd will see it. Meaningless if `opaque`.
  std::string effective;
  Origin origin;
  Scope scope = Scope::defaults;
  int layer = 0;
  /// Rendered as an `ETCD_` variable.
  bool variable = false;
  /// Only the kubelet knows the value.
  bool opaque = false;
  doc::Value value_from = {};
  std::vector<Displaced> displaced = {};
  /// Sentences for the user on how the flag was translated or rewritten.
  std::vector<Note> notes = {};

  void rewrite(std::string to) { effective = value = std::move(to); }
  void displace(const Setting& loser);
  std::string shown() const;
};

/// A flag that a layer or a rule took away.
struct Dropped {
  Displaced flag;
  std::string reason;
};

/// The flags of one member.
struct Settings {
  std::map<std::string, Setting, std::less<>> flags;
  /// The variables that set no flag.
  std::map<std::string, config::Env> variables;
  std::vector<Dropped> dropped;

  const Setting* find(std::string_view name) const;
  bool has(std::string_view name) const { return find(name) != nullptr; }
  /// The effective value, or `fallback` if the flag is not set or is opaque.
  std::string get(std::string_view name, std::string_view fallback = "") const;
  bool is_on(std::string_view name) const;
  /// Whether etcd locks its database in memory, of which a process may lock only 8 MiB without a capability.
  bool locks_memory() const { return is_on("memory-mlock") || is_on("experimental-memory-mlock"); }
  net::Urls urls(std::string_view name) const;
  /// The origin of whichever of these flags the highest layer set.
  Origin origin_of(const Strings& names) const;
  void drop(const std::string& name, const std::string& reason);
};

/// A member as `initial-cluster` names it.
struct Peer {
  std::string name;
  net::Urls urls;
};
std::vector<Peer> parse_peers(std::string_view initial_cluster);
std::string peers_to_string(const std::vector<Peer>& peers);

/// Adds the seal to a `discovery-srv-name`, so that it finds no records; or removes the seal. Each function accepts a
/// name with or without the seal.
std::string sealed_srv_name(const std::string& name);
std::string unsealed_srv_name(const std::string& name);

const Strings& listen_flags();
const Strings& advertise_flags();

}  // namespace etcdboot::flags
