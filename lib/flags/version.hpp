#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace etcdboot::flags {

/// A release of etcd 3.
struct Version {
  int minor = 0;
  int patch = 0;

  /// From the leading numbers of a tag or version, such as `v3.5.16-0`. A missing patch level counts as 0.
  static std::optional<Version> parse(std::string_view tag);
  /// Parses a cluster's version. Nothing for 3.0, which a new cluster reports until it has heard from all its founders.
  static std::optional<Version> of_cluster(std::string_view version);
  std::string str() const;
  /// Such as "3.5".
  std::string series() const;

  auto operator<=>(const Version&) const = default;
};

constexpr int oldest_minor = 3;
constexpr int newest_minor = 7;

/// The etcd version where it is known.
using Release = std::optional<Version>;

}  // namespace etcdboot::flags
