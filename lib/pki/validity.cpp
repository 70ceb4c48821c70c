#include "lib/pki/validity.hpp"

#include "lib/pki/chain.hpp"
#include "lib/pki/issue.hpp"

namespace etcdboot::pki {
namespace {

// The CAs in the file that the key or a certificate chains to. If there are none, the CA that expires last.
std::vector<Certificate> authorities_in_use(const Bundle& bundle, const std::vector<Certificate>& all) {
  if (all.size() == 1) return all;
  auto used = signer_of(bundle[Role::ca]).links;
  for (const auto role : leaf_roles) {
    const auto chain = chain_of(bundle[role].certificate, bundle[Role::ca].certificate);
    if (!chain.is_trusted()) continue;
    used.insert(used.end(), chain.links.begin() + static_cast<std::ptrdiff_t>(chain.checked) - 1, chain.links.end());
  }
  if (used.empty()) used.push_back(std::ranges::max(all, {}, &Certificate::not_after));
  return used;
}

std::optional<Validity> validity_of_authority(const Bundle& bundle) {
  const auto all = Certificate::parse_all(bundle[Role::ca].certificate);
  if (all.empty()) return std::nullopt;
  const auto used = authorities_in_use(bundle, all);
  const auto first = std::ranges::min(used, {}, &Certificate::not_after);
  Validity validity{0, first.not_after, first.subject};
  for (const auto& authority : used) {
    // Until a reissued CA becomes valid, its earlier certificate serves.
    auto starts = authority.not_before;
    for (const auto& each : all) {
      if (each.public_key == authority.public_key) starts = std::min(starts, each.not_before);
    }
    validity.starts = std::max(validity.starts, starts);
  }
  return validity;
}

}  // namespace

std::optional<Validity> validity_of(const Bundle& bundle, Role role) {
  if (role == Role::ca) return validity_of_authority(bundle);
  const auto chain = chain_of(bundle[role].certificate, bundle[Role::ca].certificate);
  if (chain.links.empty()) return std::nullopt;
  const auto& first = chain.first_to_expire();
  return Validity{chain.links.front().not_before, first.not_after, first.is_ca ? first.subject : ""};
}

Duration validity_period_of(const Certificate& certificate) {
  return std::max<Duration>(from_seconds(certificate.not_after - certificate.not_before - backdated / 1s), 0s);
}

bool is_due(const Certificate& certificate, std::time_t now) {
  const auto life = validity_period_of(certificate);
  // A renewal through etcd takes three passes, a minute apart.
  const auto lead = std::max<Duration>(life / 3, std::min<Duration>(life / 4 * 3, 4min));
  return certificate.not_before > now || certificate.not_after - now <= lead / 1s;
}

}  // namespace etcdboot::pki
