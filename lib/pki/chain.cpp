#include "lib/pki/chain.hpp"

#include <span>
#include <tuple>

#include "lib/net/ip.hpp"

namespace etcdboot::pki {
namespace {

const Certificate& earliest(std::span<const Certificate> links) {
  return *std::min_element(links.begin(), links.end(),
                           [](const Certificate& a, const Certificate& b) { return a.not_after < b.not_after; });
}

bool is_same_ca(const Certificate& a, const Certificate& b) {
  return a.public_key == b.public_key && a.subject == b.subject;
}

bool has_certificate(const std::vector<Certificate>& all, const Certificate& one) {
  return first_where(all, [&](const Certificate& each) { return each.pem == one.pem; }) != nullptr;
}

auto rank_of(const Chain& chain) {
  return std::tuple(chain.is_trusted() ? earliest({chain.links.data(), chain.checked}).not_after : 0,
                    chain.links.empty() ? 0 : chain.first_to_expire().not_after);
}

Chain extended(Chain chain, const Certificate& link, const std::vector<Certificate>& known,
               const std::vector<Certificate>& trusted) {
  chain.links.push_back(link);
  if (!chain.is_trusted() && has_certificate(trusted, link)) chain.checked = chain.links.size();
  Chain best;
  for (const auto& issuer : known) {
    const auto is_issuer = [&](const Certificate& each) { return is_same_ca(each, issuer); };
    if (issuer.subject != link.issuer || first_where(chain.links, is_issuer) != nullptr || !link.is_issued_by(issuer))
      continue;
    if (auto longer = extended(chain, issuer, known, trusted); rank_of(longer) > rank_of(best))
      best = std::move(longer);
  }
  return best.links.empty() ? chain : best;
}

// A domain matches itself and all below it; with a leading dot, only those below. An empty domain matches every name.
bool lies_in_domain(const std::string& name, const std::string& domain) {
  return domain.empty() || name == domain || name.ends_with(domain.starts_with('.') ? domain : "." + domain);
}

// Names and addresses are constrained apart: a CA that lists only domains permits every address.
bool permits(const Certificate& authority, const std::string& san) {
  const auto ip = net::Ip::parse(san);
  const auto is_its_kind = [&](const std::string& range) { return text::has(range, "/") == ip.has_value(); };
  const auto holds = [&](const std::string& range) {
    if (!is_its_kind(range)) return false;
    const auto subnet = net::Subnet::parse(range);
    return ip ? subnet && subnet->holds(*ip) : lies_in_domain(text::lower(san), text::lower(range));
  };
  return std::ranges::none_of(authority.excluded, holds) &&
         (std::ranges::none_of(authority.permitted, is_its_kind) || std::ranges::any_of(authority.permitted, holds));
}

}  // namespace

const Certificate& Chain::first_to_expire() const { return earliest(links); }

const Certificate* Chain::expired(std::time_t now) const {
  const std::span seen(links.data(), is_trusted() ? checked : links.size());
  return !seen.empty() && earliest(seen).has_expired(now) ? &earliest(seen) : nullptr;
}

const Certificate* Chain::forbidding(const std::string& san) const {
  return first_where(links, [&](const Certificate& each) { return each.is_ca && !permits(each, san); });
}

Chain chain_of(std::string_view certificate, std::string_view authority) {
  const auto sent = Certificate::parse_all(certificate);
  if (sent.empty()) return {};
  const auto trusted = Certificate::parse_all(authority);
  auto known = trusted;
  for (const auto& each : sent) {
    if (each.is_ca && !has_certificate(known, each)) known.push_back(each);
  }
  return extended({}, sent.front(), known, trusted);
}

Chain signer_of(const Pair& authority) {
  Chain best;
  if (authority.key.empty()) return best;
  const auto all = Certificate::parse_all(authority.certificate);
  for (const auto& each : all) {
    if (!each.is_ca || !key_matches({each.pem, authority.key})) continue;
    if (auto chain = extended({}, each, all, all); rank_of(chain) > rank_of(best)) best = std::move(chain);
  }
  return best;
}

bool keeps_issuer(std::string_view old, std::string_view next, std::string_view authority) {
  const auto before = chain_of(old, authority).links;
  if (before.size() < 2) return false;
  const auto after = chain_of(next, authority).links;
  if (after.size() < 2 || !is_same_ca(before[1], after[1])) return false;
  // A peer that has loaded only a root depends on the intermediates that come with the certificate.
  const auto sent = Certificate::parse_all(next);
  return std::ranges::all_of(Certificate::parse_all(old), [&](const Certificate& link) {
    return !link.is_ca || link.is_root() || std::ranges::any_of(sent, [&](const Certificate& each) {
      return is_same_ca(each, link) && each.issuer == link.issuer;
    });
  });
}

}  // namespace etcdboot::pki
