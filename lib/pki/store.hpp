#pragma once

#include <string>

#include "lib/host/files.hpp"
#include "lib/pki/bundle.hpp"

/// Certificates on disk, in kubeadm's layout.
namespace etcdboot::pki {

std::string certificate_path(const std::string& directory, Role role);
std::string key_path(const std::string& directory, Role role);
std::string trust_path(const std::string& directory);
std::string revocations_path(const std::string& directory);

Bundle load(const host::Files& files, const std::string& directory);
/// Writes the files that differ, and removes nothing. etcd reloads certificates and keys, so each pair matches at every
/// moment. A file keeps its owner and group.
void save(const host::Files& files, const std::string& directory, const Bundle& bundle);

/// A client's folder, with the names of a Kubernetes Secret for TLS.
struct ClientFolder {
  static constexpr const char* certificate_file = "tls.crt";
  static constexpr const char* key_file = "tls.key";
  static constexpr const char* authority_file = "ca.crt";

  Pair pair = {};
  std::string authority = {};

  static ClientFolder load(const host::Files& files, const std::string& directory);
  /// Gives the same guarantees as `pki::save`.
  void save(const host::Files& files, const std::string& directory) const;
  bool operator==(const ClientFolder&) const = default;
};

}  // namespace etcdboot::pki
