#pragma once

#include <optional>

#include "lib/config/types.hpp"
#include "lib/net/url.hpp"
#include "lib/text/units.hpp"

namespace etcdboot::backup {

/// `etcd.local.backup`, merged and checked.
struct Settings {
  /// A clean absolute path, or `s3://BUCKET/PREFIX` with no final slash.
  std::string to;
  /// Empty for a folder. The prefix is empty, or ends in a slash.
  std::string bucket = {};
  std::string prefix = {};
  /// Not set for AWS itself.
  std::optional<net::Url> endpoint = {};
  std::string region = {};
  std::string ca_file = {};
  Duration every = 6h;
  std::size_t keep = 28;
  Strings recipients = {};

  bool is_folder() const { return bucket.empty(); }
  /// The path or URL of the snapshot with this name, for messages.
  std::string place_of(const std::string& name) const { return to + (to == "/" ? "" : "/") + name; }
};

/// Whether the documents are all there. If they are `partial`, a missing one may still name the store.
enum class Layers { complete, partial };

/// Merges the documents, lowest first; nothing if they ask for no backups. The result is valid only if `diagnostics`
/// has no new problem.
std::optional<Settings> read_settings(const std::vector<config::Cluster>& clusters, Diagnostics& diagnostics,
                                      Layers layers = Layers::complete);

/// Whether `name` can be a region, which becomes part of a host name and of a signature.
bool is_region(const std::string& name);

}  // namespace etcdboot::backup
