#pragma once

#include "lib/node/journal.hpp"

/// Taking back the certificates that a failed change has written.
namespace etcdboot::certs {

/// What to record before `next` is written over `have`.
node::ReplacedCertificates replaced_certificates(const pki::Bundle& have, const pki::Bundle& next);

/// The old certificates that a rollback puts back, less any that has been renewed since or would no longer work.
pki::Bundle certificates_to_put_back(const node::ReplacedCertificates& replaced, const pki::Bundle& on_disk,
                                     std::time_t now);

}  // namespace etcdboot::certs
