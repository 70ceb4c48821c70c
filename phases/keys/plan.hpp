#pragma once

#include <map>

#include "lib/backup/chain.hpp"
#include "phases/engine/plan.hpp"

namespace etcdboot::phases {

/// A key at one moment, without its value.
struct KeyState {
  std::uint64_t created = 0;
  std::uint64_t revision = 0;
  std::string value_digest = {};
  bool is_leased = false;
};
using KeyStates = std::map<std::string, KeyState, std::less<>>;

/// What becomes of the keys of that moment.
struct KeyCounts {
  std::uint64_t restored = 0;
  std::uint64_t overwritten = 0;
  std::uint64_t unchanged = 0;
  /// These three stay as they are now.
  std::uint64_t changed = 0;
  std::uint64_t leased = 0;
  std::uint64_t own = 0;
};

struct KeysPlan : Plan<OnlyStep> {
  struct Put {
    std::string key;
    /// The revision that the key has now; 0 if it is gone.
    std::uint64_t revision;
  };
  /// In the order in which the keys first came into being, so that no controller sees one before its owner.
  std::vector<Put> puts = {};
  KeyCounts counts = {};
  /// What the user is shown first.
  Strings lines = {};
};

KeysPlan plan_key_restore(const KeyStates& past, const KeyStates& present, const backup::Moment& moment,
                          bool overwrites);

/// Such as "1 key".
std::string count_keys(std::uint64_t count);

}  // namespace etcdboot::phases
