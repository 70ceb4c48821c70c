#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lib/flags/settings.hpp"
#include "lib/flags/version.hpp"

namespace etcdboot::sim {

/// Flag values that etcdboot lets through, and on which the fake etcd goes wrong.
constexpr const char* crashing_flag = "max-wals";
constexpr const char* muting_flag = "max-request-bytes";
constexpr const char* bad_value = "13";

/// Where one port's certificate, key, CA and revocation list lie on the host.
struct TlsFiles {
  std::string certificate;
  std::string key;
  std::string authority;
  std::string revocations;
};

/// What the fake kubelet and etcd need of a manifest, or of a unit. Paths are the host's.
struct Pod {
  std::string text;
  std::string uid;
  std::string image;
  flags::Version version;
  Strings command;
  bool restarts = true;

  std::string name;
  std::string data_dir;
  std::string wal_dir;
  net::Urls peer_urls;
  net::Urls client_urls;
  net::Urls peer_listeners;
  net::Urls client_listeners;
  /// The peer, client and metrics listeners together.
  net::Urls listeners;
  TlsFiles peer_tls;
  TlsFiles server_tls;
  std::vector<flags::Peer> peers;
  std::string token;
  bool uses_srv = false;
  /// Whether the SRV name is one that has no records.
  bool has_srv_name = false;
  /// `initial-cluster-state=existing`.
  bool joins = false;
  bool forces_new_cluster = false;
  /// A flag that this release lacks, or "".
  std::string unknown_flag;
  /// It panics once it has opened its data.
  bool crashes = false;
  /// It votes, but never becomes ready for clients.
  bool is_mute = false;

  /// Null if `text` is no pod.
  static std::shared_ptr<const Pod> parse(const std::string& text);
  static std::shared_ptr<const Pod> of_unit(const std::string& text);
  /// Whether it exits on an empty disk, as it can neither found a cluster nor find one.
  bool is_sealed() const { return joins && (uses_srv ? has_srv_name : peers.size() <= 1); }
  std::string database() const { return data_dir + "/member/snap/db"; }
};

}  // namespace etcdboot::sim
