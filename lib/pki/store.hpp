#pragma once

#include <string>

#include "lib/host/files.hpp"
#include "lib/pki/bundle.hpp"

/// Certificates on disk, in kubeadm's layout.
namespace etcdboot::pki {

std::string certificate_path(const std::string& directory, Role role);
std::string key_path(const std::string& directory, Role role);

Bundle load(const host::Files& files, const std::string& directory);
/// Writes what differs, and removes nothing. etcd, which reloads them, finds a matching pair at every moment.
/// A file keeps its owner and group.
void save(const host::Files& files, const std::string& directory, const Bundle& bundle);

}  // namespace etcdboot::pki
