#pragma once

#include <map>
#include <string>

#include "lib/flags/context.hpp"

/// The etcd container's command line and environment.
namespace etcdboot::manifest {

struct Invocation {
  /// The words up to and including etcd itself, such as a wrapper's.
  Strings program;
  flags::Layer layer;
  /// Words that are neither flag nor value, and that etcd exits on.
  Strings strays;
  /// For each of the layer's flags, the half-open range of its words, counted through `command` and then `args`.
  std::vector<std::pair<std::size_t, std::size_t>> spans;
};
Invocation read_invocation(const doc::Value& container, const Origin& origin);

using FlagValues = std::map<std::string, std::string>;
/// The flags as etcd reads them: the last of a repeated flag wins, but feature gates add up.
FlagValues flag_values(const flags::Layer& layer);
/// Whether the `feature-gates` value `after` lacks a gate that `before` has.
bool drops_a_gate(const std::string& before, const std::string& after);

/// Gives the container these flags and no others. A flag whose value is unchanged keeps its spelling and position.
void set_flags(doc::Value& container, const FlagValues& values);

/// The `env` list with each variable after those that it refers to, since the kubelet expands `$(NAME)` only from
/// earlier entries. If a name repeats, its last entry counts.
std::vector<doc::Value> in_reference_order(const std::vector<doc::Value>& variables);

}  // namespace etcdboot::manifest
