#include "lib/pki/authorities.hpp"

#include "lib/pki/chain.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/text/encoding.hpp"

namespace etcdboot::pki {
namespace {

constexpr std::string_view pin_prefix = "sha256:";

enum class Keep { common, rest };

// The certificates in `file` whose keys `others` has too, or else the rest.
std::string filtered(std::string_view file, std::string_view others, Keep keep) {
  const auto pins = pins_in(others);
  std::string kept;
  for (const auto& each : Certificate::parse_all(file)) {
    if (contains(pins, pin_of(each)) == (keep == Keep::common)) kept += each.pem;
  }
  return kept;
}

}  // namespace

std::string pin_of(const Certificate& certificate) {
  return std::string(pin_prefix) + text::to_hex(sha256(certificate.public_key));
}

std::string pin_of(std::string_view pem) {
  const auto first = Certificate::parse(pem);
  return first ? pin_of(*first) : "";
}

std::string pin_of_signer(const Pair& authority) {
  const auto links = signer_of(authority).links;
  return links.empty() ? "" : pin_of(links.front());
}

std::string pin_of_issuer(std::string_view certificate, std::string_view authority) {
  const auto links = chain_of(certificate, authority).links;
  return links.size() < 2 ? "" : pin_of(links[1]);
}

Strings pins_in(std::string_view pem) {
  Strings pins;
  for (const auto& each : Certificate::parse_all(pem)) add_once(pins, pin_of(each));
  std::ranges::sort(pins);
  return pins;
}

std::optional<std::string> parse_pin(const std::string& typed) {
  const auto pin = text::lower(text::trim(typed));
  const bool is_whole =
      pin.starts_with(pin_prefix) && text::from_hex(pin.substr(pin_prefix.size())).value_or("").size() == Sha256::size;
  return is_whole ? std::optional(pin) : std::nullopt;
}

std::string with_authorities(const std::string& file, std::string_view more) {
  const auto added = filtered(more, file, Keep::rest);
  return added.empty() ? file : certificates_only(file) + added;
}

std::string without_authorities(const std::string& file, std::string_view unwanted) {
  return same_authority(file, unwanted) ? filtered(file, unwanted, Keep::rest) : file;
}

std::string common_authorities(const std::string& file, std::string_view wanted) {
  return filtered(file, wanted, Keep::common);
}

Strings serials_in(std::string_view pem) {
  Strings serials;
  for (const auto& each : Certificate::parse_all(pem)) serials.push_back(each.serial);
  return serials;
}

bool is_revoked(std::string_view pem, const Strings& revoked) {
  return !revoked.empty() &&
         std::ranges::any_of(serials_in(pem), [&](const std::string& serial) { return contains(revoked, serial); });
}

std::optional<std::string> parse_serial(const std::string& typed) {
  auto digits = text::replace_all(text::lower(text::trim(typed)), ":", "");
  for (const std::string_view prefix : {"serial=", "0x"}) {
    if (digits.starts_with(prefix)) digits.erase(0, prefix.size());
  }
  // RFC 5280 allows 20 bytes.
  if (digits.empty() || digits.size() > 42 || digits.find_first_not_of("0123456789abcdef") != std::string::npos)
    return std::nullopt;
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1));
}

}  // namespace etcdboot::pki
