#include "lib/pki/certificate.hpp"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <bit>

#include "lib/net/ip.hpp"
#include "lib/pki/openssl.hpp"

namespace etcdboot::pki {
namespace {

std::string text_of(const ASN1_STRING* string) {
  return {reinterpret_cast<const char*>(ASN1_STRING_get0_data(string)),
          static_cast<std::size_t>(ASN1_STRING_length(string))};
}

std::time_t time_of(const ASN1_TIME* time) {
  std::tm parts{};
  return ASN1_TIME_to_tm(time, &parts) == 1 ? timegm(&parts) : 0;
}

std::string serial_of(const X509* certificate) {
  const openssl::Owned<BIGNUM, BN_free> number(ASN1_INTEGER_to_BN(X509_get0_serialNumber(certificate), nullptr));
  char* hex = number ? BN_bn2hex(number.get()) : nullptr;
  openssl::need(hex != nullptr, "read a serial number");
  const auto serial = text::lower(hex);
  OPENSSL_free(hex);
  return serial.size() > 1 && serial.starts_with('0') ? serial.substr(1) : serial;
}

Strings sans_of(const X509* certificate) {
  const openssl::Owned<GENERAL_NAMES, GENERAL_NAMES_free> names(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)));
  Strings sans;
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    const auto* name = sk_GENERAL_NAME_value(names.get(), i);
    if (name->type == GEN_DNS) sans.push_back(text_of(name->d.dNSName));
    if (name->type != GEN_IPADD) continue;
    if (const auto ip = net::Ip::from_bytes(text_of(name->d.iPAddress))) sans.push_back(ip->str());
  }
  return sans;
}

Strings ranges_of(const STACK_OF(GENERAL_SUBTREE) * subtrees) {
  Strings ranges;
  for (int i = 0; i < sk_GENERAL_SUBTREE_num(subtrees); ++i) {
    const auto* name = sk_GENERAL_SUBTREE_value(subtrees, i)->base;
    if (name->type == GEN_DNS) ranges.push_back(text_of(name->d.dNSName));
    if (name->type != GEN_IPADD) continue;
    // An address, and then its mask.
    const auto bytes = text_of(name->d.iPAddress);
    const auto ip = net::Ip::from_bytes(bytes.substr(0, bytes.size() / 2));
    int prefix = 0;
    for (const char byte : bytes.substr(bytes.size() / 2)) prefix += std::popcount(static_cast<unsigned char>(byte));
    if (ip) ranges.push_back(ip->str() + "/" + std::to_string(prefix));
  }
  return ranges;
}

Certificate describe(openssl::SharedCert decoded) {
  Certificate result;
  result.decoded = std::move(decoded);
  auto* x509 = result.decoded.get();
  const auto* subject = X509_get_subject_name(x509);
  if (const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1); index >= 0) {
    result.common_name = text_of(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index)));
  }
  result.sans = sans_of(x509);
  result.not_before = time_of(X509_get0_notBefore(x509));
  result.not_after = time_of(X509_get0_notAfter(x509));
  result.is_ca = X509_check_ca(x509) != 0;
  const std::uint32_t any_use = result.is_ca ? XKU_ANYEKU : 0;
  result.server_auth = (X509_get_extended_key_usage(x509) & (XKU_SSL_SERVER | any_use)) != 0;
  result.client_auth = (X509_get_extended_key_usage(x509) & (XKU_SSL_CLIENT | any_use)) != 0;
  const auto* key = X509_get_X509_PUBKEY(x509);
  result.public_key.resize(static_cast<std::size_t>(std::max(i2d_X509_PUBKEY(key, nullptr), 0)));
  auto* place = openssl::buffer_of(result.public_key);
  i2d_X509_PUBKEY(key, &place);
  result.subject = openssl::to_string(subject);
  result.issuer = openssl::to_string(X509_get_issuer_name(x509));
  result.pem = openssl::to_pem(x509);
  result.serial = serial_of(x509);
  const openssl::Owned<NAME_CONSTRAINTS, NAME_CONSTRAINTS_free> constraints(
      static_cast<NAME_CONSTRAINTS*>(X509_get_ext_d2i(x509, NID_name_constraints, nullptr, nullptr)));
  if (constraints) {
    result.permitted = ranges_of(constraints->permittedSubtrees);
    result.excluded = ranges_of(constraints->excludedSubtrees);
  }
  return result;
}

}  // namespace

std::vector<Certificate> Certificate::parse_all(std::string_view pem) {
  std::vector<Certificate> all;
  for (auto& x509 : openssl::read_certificates(pem)) all.push_back(describe(std::move(x509)));
  return all;
}

std::optional<Certificate> Certificate::parse(std::string_view pem) {
  auto all = parse_all(pem);
  return all.empty() ? std::nullopt : std::optional(std::move(all.front()));
}

bool Certificate::covers(const std::string& host) const {
  const auto wildcard = net::Ip::parse(host) ? host : "*." + text::cut(host, ".").after;
  return std::any_of(sans.begin(), sans.end(), [&](const std::string& san) {
    return net::same_host(san, host) || net::same_host(san, wildcard);
  });
}

bool Certificate::is_issued_by(const Certificate& authority) const {
  auto* above = authority.decoded.get();
  const bool is_issued = authority.is_ca && X509_check_issued(above, decoded.get()) == X509_V_OK &&
                         X509_verify(decoded.get(), X509_get0_pubkey(above)) == 1;
  ERR_clear_error();
  return is_issued;
}

bool is_key(std::string_view pem) { return !pem.empty() && openssl::read_key(pem) != nullptr; }

bool key_matches(const Pair& pair) {
  const auto certificates = openssl::read_certificates(pair.certificate);
  const auto key = openssl::read_key(pair.key);
  const bool matches =
      key && !certificates.empty() && X509_check_private_key(certificates.front().get(), key.get()) == 1;
  ERR_clear_error();
  return matches;
}

std::string verify_fault(std::string_view certificate, std::string_view authority) {
  const auto chain = openssl::read_certificates(certificate);
  if (chain.empty()) return "it is not a certificate in PEM format";
  const openssl::Owned<X509_STORE, X509_STORE_free> store(X509_STORE_new());
  for (const auto& root : openssl::read_certificates(authority)) X509_STORE_add_cert(store.get(), root.get());
  const auto free_stack = [](STACK_OF(X509) * stack) { sk_X509_free(stack); };
  const std::unique_ptr<STACK_OF(X509), decltype(free_stack)> between(sk_X509_new_null());
  for (const auto& link : chain) sk_X509_push(between.get(), link.get());
  const openssl::Owned<X509_STORE_CTX, X509_STORE_CTX_free> context(X509_STORE_CTX_new());
  openssl::need(X509_STORE_CTX_init(context.get(), store.get(), chain.front().get(), between.get()) == 1,
                "verify a certificate");
  X509_STORE_CTX_set_flags(context.get(), X509_V_FLAG_NO_CHECK_TIME | X509_V_FLAG_PARTIAL_CHAIN);
  const bool verified = X509_verify_cert(context.get()) == 1;
  ERR_clear_error();
  return verified ? "" : X509_verify_cert_error_string(X509_STORE_CTX_get_error(context.get()));
}

bool same_authority(std::string_view a, std::string_view b) {
  Strings keys;
  for (const auto& each : Certificate::parse_all(a)) keys.push_back(each.public_key);
  const auto others = Certificate::parse_all(b);
  return std::any_of(others.begin(), others.end(),
                     [&](const Certificate& each) { return contains(keys, each.public_key); });
}

std::string certificates_only(std::string_view pem) {
  std::string result;
  for (const auto& x509 : openssl::read_certificates(pem)) result += openssl::to_pem(x509.get());
  return result;
}

std::string key_only(std::string_view pem) {
  const auto key = openssl::read_key(pem);
  return key ? openssl::to_pkcs8_pem(key.get()) : "";
}

}  // namespace etcdboot::pki
