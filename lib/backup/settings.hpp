#pragma once

#include <optional>

#include "lib/config/types.hpp"
#include "lib/net/url.hpp"
#include "lib/text/units.hpp"

namespace etcdboot::backup {

/// How many snapshots stay: the newest, and the last of each of so many days, weeks and months that have one.
struct Retention {
  std::size_t last = 28;
  std::size_t daily = 0;
  std::size_t weekly = 0;
  std::size_t monthly = 0;
};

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
  bool is_continuous = true;
  Retention keep = {};
  Strings recipients = {};
  /// The values of S3's two headers for encryption by the server, or "".
  std::string server_side_encryption = {};
  std::string kms_key_id = {};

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

bool is_same_store(const config::LocalEtcd& one, const config::LocalEtcd& other);
/// `wanted`, but with no fewer recipients and no shorter retention than `stored`. A warning names each field that
/// differs.
config::LocalEtcd as_safe_as(config::LocalEtcd wanted, const config::LocalEtcd& stored, Diagnostics& diagnostics);

/// The URL of an S3 server; or else why the text is none, worded to follow "which", and what to do.
struct Endpoint {
  std::optional<net::Url> url = {};
  const char* fault = "";
  const char* fix = "";
};
Endpoint read_endpoint(const std::string& typed);

/// Whether `name` can be a region, which becomes part of a host name and of a signature.
bool is_region(const std::string& name);

}  // namespace etcdboot::backup
