#pragma once

#include <optional>

#include "lib/pki/bundle.hpp"

namespace etcdboot::pki {

/// From when and until when one of a node's certificates works.
struct Validity {
  std::time_t starts = 0;
  /// That of the first in its chain to end.
  std::time_t ends = 0;
  /// The subject of that one if it is a CA, and renewal under it therefore gains nothing; else "".
  std::string ending_ca = {};
};

/// Nothing if there is no such certificate. Of the CA file, only the CAs that the key and the certificates use count.
std::optional<Validity> validity_of(const Bundle& bundle, Role role);

/// The validity that it was issued with.
Duration life_of(const Certificate& certificate);
/// Whether no more than a third of that is left.
bool is_due(const Certificate& certificate, std::time_t now);

}  // namespace etcdboot::pki
