#pragma once

#include <optional>

#include "lib/pki/bundle.hpp"

namespace etcdboot::pki {

/// From when and until when one of a node's certificates works.
struct Validity {
  std::time_t starts = 0;
  /// The earliest expiry date in the certificate's chain.
  std::time_t expires = 0;
  /// The subject of the chain's first link to expire if that is a CA, so that renewing gains nothing; otherwise "".
  std::string expiring_ca = {};
};

/// Nothing if there is no such certificate. For the CA file, only the CAs that the key and the certificates use count.
std::optional<Validity> validity_of(const Bundle& bundle, Role role);

/// The validity period that the certificate was issued with.
Duration validity_period_of(const Certificate& certificate);
/// Whether a third or less of the certificate's validity period is left, or that period has not begun. One
/// that lasts only minutes is due sooner.
bool is_due(const Certificate& certificate, std::time_t now);

}  // namespace etcdboot::pki
