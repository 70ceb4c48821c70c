#pragma once

#include "lib/certs/keys.hpp"
#include "phases/engine/executor.hpp"

/// Writing a node's certificates, in an order that a kill may cut anywhere.
namespace etcdboot::phases {

/// Writes the pair of one role, and says what became of it.
void write_certificate(const World& world, const std::string& directory, const certs::Certificates& certificates,
                       pki::Role role);
/// Writes all pairs, and the record of trust. A CA key that `certificates` lack is set aside, and a restart that they
/// call for is noted first.
void write_certificates(const World& world, const std::string& directory, const certs::Certificates& certificates);
/// One step for each of the node's keys that other users can read; or of those in `directory`.
void close_open_keys(Executor& executor, const std::string& directory = "");

void put_certificates_back(const World& world, const std::string& directory,
                           const node::ReplacedCertificates& replaced);

}  // namespace etcdboot::phases
