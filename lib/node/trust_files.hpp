#pragma once

#include "lib/cluster/issued.hpp"
#include "lib/cluster/renewals.hpp"
#include "lib/host/files.hpp"

/// The node's files for trust that stay outside the certificates folder, since etcd can read that folder.
namespace etcdboot::node {

constexpr const char* spare_keys_dir = "/var/lib/etcdboot/ca-keys";
constexpr const char* kept_keys_dir = "/var/lib/etcdboot/kept-ca-keys";

/// Which processes must still restart, to reload the CAs and the revocation list or to close their old connections.
enum class RestartDue { none, member, member_and_clients };

/// What a rotation leaves on a node.
struct Spares {
  /// The CA keys that are not in use, by their CA's pin: a new key that does not sign yet, and old keys that were set
  /// aside.
  std::map<std::string, std::string> keys = {};
  /// The certificates that the last change of CA has replaced. With them, `abort` needs no CA key.
  cluster::Leaves certificates = {};
};

Spares load_spares(const host::Files& files);
std::string spare_key_path(const std::string& pin);
void save_spare_key(const host::Files& files, const std::string& pin, const std::string& key);
void save_spare_certificate(const host::Files& files, pki::Role role, const std::string& certificate);
/// The paths of all spare keys and certificates.
Strings spare_files(const host::Files& files);

/// Copies a CA and its key to where no command deletes them.
void keep_ca_key(const host::Files& files, const pki::Pair& authority);
/// The folder of that copy.
std::string kept_key_folder(const std::string& authority);

RestartDue load_restart_due(const host::Files& files);
/// How many revoked certificates the member refused before a restart became due.
std::uint64_t load_refused(const host::Files& files);
/// Does nothing if as much or more is due already. The first note's `refused` stays.
void note_restart_due(const host::Files& files, RestartDue due, std::uint64_t refused);
void clear_restart_due(const host::Files& files);

/// The certificates that this node has issued for others. The record in etcd is not enough: etcd may be down when one
/// is issued, may be restored to an earlier time, and lets any client delete keys.
cluster::IssuedList load_issued(const host::Files& files);
void save_issued(const host::Files& files, const cluster::IssuedList& issued);
/// Counts the issued certificates without reading them.
std::uint64_t count_issued(const host::Files& files);

}  // namespace etcdboot::node
