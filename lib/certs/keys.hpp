#pragma once

#include "lib/certs/order.hpp"

/// Where the keys of a node's certificates are made. No plan makes any.
namespace etcdboot::certs {

/// Certificates with the keys that they keep, ready to be written.
struct Certificates {
  pki::Bundle bundle = {};
  /// The roles that were issued, each with the reason.
  pki::Faults issued = {};
};

/// Makes the keys that the config asks for, which may take a second. Call it only from a step, never to plan.
Certificates make_certificates(const CertificateOrder& order, std::time_t now);
/// Makes real keys for trial certificates. Certificates that needed no new key stay as they are.
Certificates make_certificates(const TrialCertificates& trial, std::time_t now);

TrialCertificates try_certificates(CertificateOrder order, std::time_t now);
/// `have` with a peer certificate that fits `needs`, where the CA key can make one. It is for asking the peers before
/// anything is written, and is thrown away.
pki::Bundle certificates_to_ask_with(const pki::Bundle& have, const pki::Needs& needs, std::time_t now);
/// `needs` with the algorithm whose keys are quickest to make, for keys that are thrown away.
pki::Needs for_trial(pki::Needs needs);

}  // namespace etcdboot::certs
