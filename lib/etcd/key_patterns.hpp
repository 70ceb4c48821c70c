#pragma once

#include "lib/etcd/types.hpp"

namespace etcdboot::etcd {

/// The keys that a user means. Each pattern is a prefix, in which a `*` between slashes stands for any one segment.
/// With a `$` at its end it is a whole key.
class KeyPatterns {
 public:
  /// With none, all keys are meant.
  explicit KeyPatterns(const Strings& typed);

  /// The length of the key's start that a pattern covers; nothing if none matches.
  std::optional<std::size_t> match(std::string_view key) const;
  /// Ranges that hold every match, and do not overlap.
  std::vector<Range> ranges() const;

 private:
  struct Pattern {
    /// The texts before, between and after the wildcards.
    Strings parts;
    bool is_whole = false;

    std::optional<std::size_t> match(std::string_view key) const;
  };
  std::vector<Pattern> patterns_;
};

/// The folder `depth` segments below the key's first `skipped` bytes, or else the deepest that it has there; and with
/// none, the key.
std::string_view group_of(std::string_view key, std::size_t skipped, std::size_t depth);

}  // namespace etcdboot::etcd
