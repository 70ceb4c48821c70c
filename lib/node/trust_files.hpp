#pragma once

#include "lib/cluster/issued.hpp"
#include "lib/cluster/renewals.hpp"
#include "lib/host/files.hpp"

/// What a node keeps of its cluster's trust outside the certificates' folder, which etcd can read.
namespace etcdboot::node {

constexpr const char* spare_keys_dir = "/var/lib/etcdboot/ca-keys";

/// What has yet to read the CAs and the revocation list anew, or to end its old connections.
enum class RestartDue { none, member, member_and_clients };

/// What a rotation leaves on a node.
struct Spares {
  /// The CA keys that are not in use, by their CA's pin: a new one before its stage, and old ones that were set aside.
  std::map<std::string, std::string> keys = {};
  /// The certificates that the last change of CA has replaced, with which `abort` needs no key.
  cluster::Leaves certificates = {};
};

Spares load_spares(const host::Files& files);
std::string spare_key_path(const std::string& pin);
void save_spare_key(const host::Files& files, const std::string& pin, const std::string& key);
void save_spare_certificate(const host::Files& files, pki::Role role, const std::string& certificate);
/// The paths of all those files.
Strings spare_files(const host::Files& files);

RestartDue load_restart_due(const host::Files& files);
/// It never asks for less than is due already.
void note_restart_due(const host::Files& files, RestartDue due);
void clear_restart_due(const host::Files& files);

/// The certificates that this node has issued for others. etcd may be down as one is issued, may be restored to a time
/// before it, and lets any client delete its record.
cluster::IssuedList load_issued(const host::Files& files);
void save_issued(const host::Files& files, const cluster::IssuedList& issued);
/// How many there are, without reading them.
std::uint64_t count_issued(const host::Files& files);

}  // namespace etcdboot::node
