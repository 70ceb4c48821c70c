#pragma once

#include <ctime>
#include <string>

#include "lib/net/transport.hpp"
#include "tests/simulation/random.hpp"

/// toy_pki.cpp stands in at link time for all of lib/pki that calls OpenSSL, which is slow and not deterministic.
/// Its certificates are plain text, and a revocation list is serial numbers between spaces.
namespace etcdboot::sim {

/// Keys, serial numbers and `random_hex` come from this.
void seed_pki(std::uint64_t seed);
std::string with_expiry(const std::string& certificate, std::time_t not_after);

/// Why `verifier` refuses the certificate of `other`, or "". If there are `hosts`, it must cover one.
std::string certificate_fault(const net::Tls& verifier, const net::Tls& other, const Strings& hosts, std::time_t now);

}  // namespace etcdboot::sim
