#pragma once

#include <vector>

#include "lib/flags/context.hpp"
#include "lib/flags/expand.hpp"

namespace etcdboot::flags {

/// One thing that a layer asks for, spelled for the etcd version. An empty value removes the flag.
struct Change {
  Setting setting;
  config::MergeMethod method = config::MergeMethod::replace;
  /// The hosts in the value that a placeholder gave.
  Strings placeholder_hosts = {};

  bool removes() const { return setting.value.empty() && setting.value_from.is_null(); }
};

/// A layer with placeholders expanded, variables turned into flags, gates split up, names translated and repeats gone.
struct Changes {
  Scope scope = Scope::node;
  std::vector<Change> flags;
  std::vector<config::Env> variables;
};

Changes normalize(const Layer& layer, int rank, const Context& context, Diagnostics& diagnostics);

/// Applies `changes` on top of `settings`.
void merge(Settings& settings, const Changes& changes, Variables& variables);

/// Keeps only the bootstrap flag that the highest layer sets.
void choose_bootstrap(Settings& settings, Diagnostics& diagnostics);

/// Joins the gates into one `feature-gates` flag.
void fold_gates(Settings& settings);

}  // namespace etcdboot::flags
