#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/flags/context.hpp"
#include "lib/flags/settings.hpp"

namespace etcdboot::member {

/// The flags that name a file which etcd reads.
const Strings& file_flags();

/// Flags to set, or to remove where the value is empty.
using FlagChanges = std::vector<std::pair<std::string, std::string>>;

/// A folder or file as etcd sees it, and where it lies on the host: "" if nowhere.
struct Mount {
  std::string inside;
  std::string on_host;
  bool read_only = false;
};

/// A part of a member's definition that differs from another's, as it is shown. Nothing where one lacks it.
struct PartChange {
  std::string name;
  std::optional<std::string> before;
  std::optional<std::string> after;
};

/// What all members of one kind share: the words for messages and reports, and when a change takes effect.
struct Terms {
  const char* supervisor = "";
  /// What the supervisor runs, such as a pod.
  const char* kind = "";
  const char* definition = "definition";
  /// Where etcd comes from.
  const char* source = "program";
  /// The file that holds the definition.
  const char* file = "";
  const char* how_to_stop = "stop etcd";
  /// Whether a new definition can be installed while the old process runs on, to take effect at the next start.
  bool can_amend = false;
};

/// What stands for the image of a member that runs from a binary, such as `/usr/bin/etcd:3.5.16`.
std::string binary_reference(const std::string& binary, const std::string& version);

/// What a member is, whatever runs it: its flags and environment, its paths on the host, and its program.
class Spec {
 public:
  Spec() = default;
  Spec(const Terms& terms, std::string text, flags::Settings settings, std::string image, std::string program,
       std::vector<Mount> mounts, std::string certificates_dir, flags::Machine machine);

  const Terms& terms() const { return terms_; }
  std::string file() const { return terms_.file; }
  /// What its definition is called: "manifest" or "unit".
  std::string definition() const { return terms_.definition; }
  /// The definition that the supervisor installs. Only the supervisor reads it.
  const std::string& text() const { return text_; }
  /// Its flags, with variables expanded as far as they are known.
  const flags::Settings& settings() const { return settings_; }
  /// The host whose name and address those variables were expanded with, if any.
  const flags::Machine& machine() const { return machine_; }
  /// Where its etcd comes from, which also tells the version: an image, or a binary as `/usr/bin/etcd:3.5.16`.
  const std::string& image() const { return image_; }
  /// etcd's own name or path, without any wrapper.
  const std::string& program() const { return program_; }
  /// Whether etcd is a binary of the host's, which a package may replace at any time.
  bool runs_host_binary() const { return image_.starts_with('/'); }
  /// Whether both would start the same etcd now.
  bool has_same_program(const Spec& other) const {
    return runs_host_binary() && other.runs_host_binary() ? program_ == other.program_ : image_ == other.image_;
  }

  std::string name() const { return settings_.get("name", "default"); }
  net::Urls peer_urls() const { return settings_.urls("initial-advertise-peer-urls"); }
  net::Urls peer_listeners() const { return settings_.urls("listen-peer-urls"); }
  net::Urls client_urls() const { return settings_.urls("advertise-client-urls"); }
  /// Where a client on the same host reaches the member.
  net::Urls local_endpoints() const;
  /// The members in `initial-cluster`.
  std::vector<flags::Peer> peers() const { return flags::parse_peers(settings_.get("initial-cluster")); }
  /// Whether etcd founds a cluster on an empty disk.
  bool may_found() const { return settings_.get("initial-cluster-state") != "existing"; }
  /// Whether etcd exits on an empty disk. If it could find its peers, it would take its old id and vote with no log.
  bool is_sealed() const;
  /// The changes that seal the member.
  FlagChanges seal() const;
  /// Whether a discovery service, and not the config or DNS, tells the founders.
  bool uses_discovery_service() const { return settings_.has("discovery") || settings_.has("discovery-endpoints"); }

  /// The mount in which a path of etcd's lies, or null.
  const Mount* mount_of(std::string_view inside) const;
  /// Where on the host the path in a flag lies; "" if the flag is not set, or the path is not on the host.
  std::string host_path_of(std::string_view flag) const;
  std::string data_dir() const { return host_path_of("data-dir"); }
  std::string wal_dir() const { return host_path_of("wal-dir"); }
  bool has_same_data(const Spec& other) const { return data_dir() == other.data_dir() && wal_dir() == other.wal_dir(); }
  std::string certificates_dir() const;

 private:
  Terms terms_;
  std::string text_;
  flags::Settings settings_;
  std::string image_;
  std::string program_;
  std::vector<Mount> mounts_;
  /// "" if the definition does not name the folder, which then follows from the flags.
  std::string certificates_dir_;
  flags::Machine machine_;
};

}  // namespace etcdboot::member
