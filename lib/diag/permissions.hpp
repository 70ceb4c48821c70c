#pragma once

#include <atomic>

namespace etcdboot {

/// What a run may change. It starts with nothing, and files and etcd's client refuse what is not allowed here, so a
/// dry run cannot change anything by oversight.
struct Permissions {
  bool files = false;
  bool cluster = false;
  /// If not null, it is set before each change that these permissions let through.
  std::atomic<bool>* was_used = nullptr;

  void note_use() const {
    if (was_used != nullptr) *was_used = true;
  }
};

inline constexpr Permissions all_permissions{true, true};

}  // namespace etcdboot
