#pragma once

#include <vector>

#include "lib/pki/certificate.hpp"

/// From a certificate to its CAs. A CA file may hold several, in any order, and etcd trusts each one by itself.
namespace etcdboot::pki {

struct Chain {
  /// The certificate, its issuer, and so on as far as they are known. None if there is no certificate.
  std::vector<Certificate> links;
  /// How many links etcd checks: those up to the first that is in the CA file. 0 if none is in the file.
  std::size_t checked = 0;

  bool is_trusted() const { return checked > 0; }
  /// The chain must not be empty.
  const Certificate& first_to_expire() const;
  /// The expired link that makes etcd reject the chain at this time, or null.
  const Certificate* expired(std::time_t now) const;
  /// The CA whose name constraints do not permit this SAN, or null.
  const Certificate* forbidding(const std::string& san) const;
};

/// The chain of the first certificate in `certificate`, which intermediates may follow. Of several possible chains it
/// takes the one that expires last, since a file may hold a CA both before and after it was reissued.
Chain chain_of(std::string_view certificate, std::string_view authority);

/// The chain of that CA in the file to which the key belongs; it has no links if there is none.
Chain signer_of(const Pair& authority);
inline bool can_sign(const Pair& authority) { return signer_of(authority).is_trusted(); }

/// Whether every peer that trusts the certificate `old` also trusts `next`, whichever CAs it has loaded.
bool keeps_issuer(std::string_view old, std::string_view next, std::string_view authority);

}  // namespace etcdboot::pki
