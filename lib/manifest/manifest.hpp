#pragma once

#include <string>
#include <vector>

#include "lib/flags/context.hpp"

namespace etcdboot::manifest {

constexpr const char* folder = "/etc/kubernetes/manifests";
constexpr const char* file = "/etc/kubernetes/manifests/etcd.yaml";
constexpr const char* client_url_annotation = "kubeadm.kubernetes.io/etcd.advertise-client-urls";

/// The container named etcd, or null.
const doc::Value* find_container(const doc::Value& pod);
doc::Value* find_container(doc::Value& pod);

/// The etcd container's command line and environment.
struct Invocation {
  /// The words up to and including etcd itself.
  Strings program;
  flags::Layer layer;
  /// Words that are neither flag nor value, and that etcd exits on.
  Strings strays;
};
Invocation read_invocation(const doc::Value& container, const Origin& origin);
/// The flags as etcd reads them: of repeats the last wins, but feature gates add up.
std::map<std::string, std::string> flag_values(const flags::Layer& layer);

/// A static pod of etcd, whoever wrote it, and what it says about its member.
class Manifest {
 public:
  Manifest() = default;
  explicit Manifest(doc::Value pod);
  /// Throws an Error that names `source` if the text is no etcd pod.
  static Manifest parse(const std::string& text, const std::string& source);

  const std::string& text() const { return text_; }
  const doc::Value& pod() const { return pod_; }
  /// Its flags, with variables expanded as far as they are known.
  const flags::Settings& settings() const { return settings_; }
  const std::string& image() const;

  std::string name() const { return settings_.get("name", "default"); }
  net::Urls peer_urls() const { return settings_.urls("initial-advertise-peer-urls"); }
  net::Urls client_urls() const { return settings_.urls("advertise-client-urls"); }
  /// Where a client on the same host reaches the member.
  net::Urls local_endpoints() const;
  /// The members in `initial-cluster`.
  std::vector<flags::Peer> peers() const;
  /// Whether etcd exits on an empty disk, and does not found a cluster.
  bool is_sealed() const { return settings_.get("initial-cluster-state") == "existing"; }

  /// Where on the host the path in a flag lies; "" if the flag is not set, or the path is in no host volume.
  std::string host_path_of(std::string_view flag) const;
  std::string data_dir() const { return host_path_of("data-dir"); }
  std::string wal_dir() const { return host_path_of("wal-dir"); }
  std::string certificates_dir() const;

  /// This pod with these flags set, or removed where the value is empty.
  Manifest with_flags(const std::vector<std::pair<std::string, std::string>>& changes) const;
  /// Whether both run the same pod, however their flags are ordered.
  bool runs_as(const Manifest& other) const;

 private:
  doc::Value pod_;
  std::string text_;
  flags::Settings settings_;
};

}  // namespace etcdboot::manifest
