#pragma once

#include <string>

#include "lib/pki/chain.hpp"
#include "lib/text/units.hpp"

/// Making keys and certificates, in kubeadm's form.
namespace etcdboot::pki {

/// The values of `encryptionAlgorithm`, the default first.
const Strings& algorithms();
/// For a key that is soon thrown away.
constexpr const char* quickest_algorithm = "ECDSA-P256";
std::string make_key(const std::string& algorithm);

/// A new certificate is valid from this long before it is made, for hosts whose clocks are behind.
constexpr Duration backdated = 5min;

struct Subject {
  std::string common_name;
  std::string organization = {};
  Strings sans = {};
  /// Every leaf has clientAuth.
  bool server_auth = false;
};

/// A CA's key, and the chain that `signer_of` gives for it.
struct Signer {
  Chain chain;
  std::string key;

  static Signer of(const Pair& authority) { return {signer_of(authority), authority.key}; }
};

std::string make_authority(const std::string& key, std::time_t now, Duration validity,
                           const std::string& name = "etcd-ca");
/// The CA `authority` as an intermediate under `signer`, for clients that trust only `signer` so far. It keeps the CA's
/// dates, as far as a Duration reaches, and is valid only for servers.
std::string cross_sign(const std::string& authority, const Signer& signer);
/// The signer's intermediates follow the certificate, for peers that trust only the root.
std::string issue(const Subject& subject, const std::string& key, const Signer& signer, std::time_t now,
                  Duration validity);
/// `certificate` with new dates and a new serial number; its subject, key and extensions stay.
std::string renew(const std::string& certificate, const Signer& signer, std::time_t now, Duration validity);
/// A client certificate for this run alone, which is never written to disk.
Pair short_lived_client(const Subject& subject, const Pair& authority, std::time_t now);

/// A CRL in DER, the one form that every etcd reads.
std::string revocation_list(const Strings& serials, const Signer& signer, std::time_t now);

}  // namespace etcdboot::pki
