#pragma once

#include "lib/cluster/backup_trust.hpp"

/// Which of a store's records a host believes.
namespace etcdboot::phases {

/// What a store holds under one CA, and those before it.
struct StoreTrust {
  /// Why the host believes in that CA.
  enum class Basis { own_ca, pin, nothing };

  Basis basis = Basis::own_ca;
  cluster::Signers signers = {};
  /// The records whose signers may still sign. One that is revoked could give its record any date.
  std::vector<cluster::BackupRecord> records = {};
  /// The pins of the CAs, for a message.
  std::string pins = {};

  /// The record with the newest trust and settings for a restore of this copy; or null. A rival's does not count.
  const cluster::BackupRecord* newest_for(const cluster::Copy& copy) const;
};

/// The one that has `pin`, if that is given; or else that of the host's CA. On a host with no CA, one for each CA that
/// the store has. `records` are oldest first. Throws a preflight Error if no CA has the pin.
std::vector<StoreTrust> trusts_in_store(const std::vector<cluster::BackupRecord>& records,
                                        const pki::Bundle& certificates, const std::string& pin);

}  // namespace etcdboot::phases
