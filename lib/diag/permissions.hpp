#pragma once

namespace etcdboot {

/// What a run may change. It starts with nothing, and files and etcd's client refuse what is not allowed here, so a
/// dry run cannot change anything by oversight.
struct Permissions {
  bool files = false;
  bool cluster = false;
};

inline constexpr Permissions all_permissions{true, true};

}  // namespace etcdboot
