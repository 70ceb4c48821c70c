#include "lib/pki/issue.hpp"

#include <openssl/rsa.h>
#include <openssl/x509v3.h>

#include "lib/diag/error.hpp"
#include "lib/net/ip.hpp"
#include "lib/pki/openssl.hpp"

namespace etcdboot::pki {
namespace {

using openssl::need;

openssl::SharedKey usable_key(const std::string& pem) {
  auto key = openssl::read_key(pem);
  if (!key) throw Error("cannot read a key: it is not in PEM format, or it is encrypted");
  return key;
}

void add_name_part(X509* certificate, int part, const std::string& value) {
  // Giving the string's type skips OpenSSL's limit of 64 characters, which node names may exceed and Go does not have.
  need(
      value.empty() || X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), part, V_ASN1_UTF8STRING,
                                                  openssl::bytes_of(value), static_cast<int>(value.size()), -1, 0) == 1,
      "name a certificate");
}

// For constant text only: OpenSSL reads `value` as a config expression.
void add_extension(X509* certificate, X509* issuer, int kind, const char* value) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  const openssl::Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
      X509V3_EXT_nconf_nid(nullptr, &context, kind, value));
  need(extension && X509_add_ext(certificate, extension.get(), -1) == 1, "extend a certificate");
}

void add_sans(X509* certificate, const Strings& sans) {
  if (sans.empty()) return;
  const openssl::Owned<GENERAL_NAMES, GENERAL_NAMES_free> names(GENERAL_NAMES_new());
  for (const bool addresses : {false, true}) {
    for (const auto& san : sans) {
      const auto ip = net::Ip::parse(san);
      if (ip.has_value() != addresses) continue;
      const auto bytes = ip ? ip->bytes() : san;
      auto* value = ASN1_STRING_type_new(ip ? V_ASN1_OCTET_STRING : V_ASN1_IA5STRING);
      ASN1_STRING_set(value, bytes.data(), static_cast<int>(bytes.size()));
      auto* name = GENERAL_NAME_new();
      GENERAL_NAME_set0_value(name, ip ? GEN_IPADD : GEN_DNS, value);
      sk_GENERAL_NAME_push(names.get(), name);
    }
  }
  need(X509_add1_ext_i2d(certificate, NID_subject_alt_name, names.get(), 0, X509V3_ADD_DEFAULT) == 1, "add SANs");
}

openssl::Cert start_certificate(const Subject& subject, EVP_PKEY* key) {
  openssl::Cert certificate(X509_new());
  need(X509_set_version(certificate.get(), X509_VERSION_3) == 1 && X509_set_pubkey(certificate.get(), key) == 1,
       "start a certificate");
  add_name_part(certificate.get(), NID_organizationName, subject.organization);
  add_name_part(certificate.get(), NID_commonName, subject.common_name);
  add_sans(certificate.get(), subject.sans);
  return certificate;
}

const EVP_MD* digest_to_sign_with(const EVP_PKEY* key) {
  const bool wide = EVP_PKEY_is_a(key, "EC") == 1 && EVP_PKEY_get_bits(key) > 256;
  return EVP_PKEY_is_a(key, "ED25519") == 1 ? nullptr : wide ? EVP_sha384() : EVP_sha256();
}

X509* signing_certificate(const Signer& signer) {
  if (signer.chain.links.empty()) throw Error("cannot sign: the CA key belongs to no CA in its file");
  return signer.chain.links.front().decoded.get();
}

openssl::Cert start_with_same_subject(X509* old) {
  auto fresh = start_certificate({}, X509_get0_pubkey(old));
  need(X509_set_subject_name(fresh.get(), X509_get_subject_name(old)) == 1, "name a certificate");
  return fresh;
}

std::string finish_certificate(X509* certificate, X509* issuer, EVP_PKEY* issuer_key, std::time_t now,
                               Duration validity) {
  const openssl::Owned<BIGNUM, BN_free> serial(BN_new());
  need(BN_rand(serial.get(), 63, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
           BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) != nullptr,
       "number a certificate");

  need(X509_time_adj(X509_getm_notBefore(certificate), -backdated / 1s, &now) != nullptr &&
           X509_time_adj(X509_getm_notAfter(certificate), validity / 1s, &now) != nullptr,
       "date a certificate");
  need(X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1, "name a certificate's issuer");
  if (certificate != issuer && X509_get0_subject_key_id(issuer) != nullptr) {
    add_extension(certificate, issuer, NID_authority_key_identifier, "keyid");
  }
  need(X509_sign(certificate, issuer_key, digest_to_sign_with(issuer_key)) > 0, "sign a certificate");
  return openssl::to_pem(certificate);
}

std::string sign_leaf(X509* certificate, const Signer& signer, std::time_t now, Duration validity) {
  auto pem = finish_certificate(certificate, signing_certificate(signer), usable_key(signer.key).get(), now, validity);
  for (const auto& link : signer.chain.links) {
    if (!link.is_root()) pem += link.pem;
  }
  return pem;
}

}  // namespace

const Strings& algorithms() {
  static const Strings names{"RSA-2048", "RSA-3072", "RSA-4096", "ECDSA-P256", "ECDSA-P384"};
  return names;
}

std::string make_key(const std::string& algorithm) {
  const auto parts = text::cut(algorithm, "-");
  const std::size_t bits = text::parse_unsigned(parts.after).value_or(0);
  const auto curve = text::replace_all(parts.after, "P", "P-");
  const openssl::Key key(parts.before == "RSA" ? EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", bits)
                                               : EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", curve.c_str()));
  need(key != nullptr, "make a key");
  return openssl::to_pem(key.get());
}

std::string make_authority(const std::string& key, std::time_t now, Duration validity, const std::string& name) {
  const auto own_key = usable_key(key);
  const auto owner = start_certificate({name, "", {"etcd-ca"}}, own_key.get());
  auto* certificate = owner.get();
  add_extension(certificate, certificate, NID_key_usage, "critical,digitalSignature,keyEncipherment,keyCertSign");
  add_extension(certificate, certificate, NID_basic_constraints, "critical,CA:TRUE");
  add_extension(certificate, certificate, NID_subject_key_identifier, "hash");
  return finish_certificate(certificate, certificate, own_key.get(), now, validity);
}

std::string cross_sign(const std::string& authority, const Signer& signer) {
  const auto own = Certificate::first_in(authority);
  const auto old = openssl::read_certificate(authority);
  const auto bridge = start_with_same_subject(old.get());
  add_extension(bridge.get(), nullptr, NID_key_usage, "critical,keyCertSign");
  add_extension(bridge.get(), nullptr, NID_basic_constraints, "critical,CA:TRUE");
  add_extension(bridge.get(), nullptr, NID_ext_key_usage, "serverAuth");
  // The certificates that the CA issues name it by its subject key identifier.
  if (const int index = X509_get_ext_by_NID(old.get(), NID_subject_key_identifier, -1); index >= 0)
    need(X509_add_ext(bridge.get(), X509_get_ext(old.get(), index), -1) == 1, "extend a certificate");
  const auto made = own.not_before + backdated / 1s;
  return sign_leaf(bridge.get(), signer, made, from_seconds(own.not_after - made));
}

std::string issue(const Subject& subject, const std::string& key, const Signer& signer, std::time_t now,
                  Duration validity) {
  const auto own_key = usable_key(key);
  const auto certificate = start_certificate(subject, own_key.get());
  // RFC 8410 allows an Ed25519 key no encipherment.
  add_extension(certificate.get(), nullptr, NID_key_usage,
                EVP_PKEY_is_a(own_key.get(), "ED25519") == 1 ? "critical,digitalSignature"
                                                             : "critical,digitalSignature,keyEncipherment");
  add_extension(certificate.get(), nullptr, NID_ext_key_usage,
                subject.server_auth ? "serverAuth,clientAuth" : "clientAuth");
  add_extension(certificate.get(), nullptr, NID_basic_constraints, "critical,CA:FALSE");
  return sign_leaf(certificate.get(), signer, now, validity);
}

std::string renew(const std::string& certificate, const Signer& signer, std::time_t now, Duration validity) {
  const auto old = openssl::read_certificate(certificate);
  const auto fresh = start_with_same_subject(old.get());
  for (int i = 0; i < X509_get_ext_count(old.get()); ++i) {
    auto* extension = X509_get_ext(old.get(), i);
    const bool names_issuer = OBJ_obj2nid(X509_EXTENSION_get_object(extension)) == NID_authority_key_identifier;
    need(names_issuer || X509_add_ext(fresh.get(), extension, -1) == 1, "extend a certificate");
  }
  return sign_leaf(fresh.get(), signer, now, validity);
}

Pair short_lived_client(const Subject& subject, const Pair& authority, std::time_t now) {
  auto key = make_key(quickest_algorithm);
  return {issue(subject, key, Signer::of(authority), now, 24h), std::move(key)};
}

std::string revocation_list(const Strings& serials, const Signer& signer, std::time_t now) {
  using Time = openssl::Owned<ASN1_TIME, ASN1_TIME_free>;
  const auto* issuer = signing_certificate(signer);
  const openssl::Owned<X509_CRL, X509_CRL_free> list(X509_CRL_new());
  const Time made(ASN1_TIME_set(nullptr, now));
  need(X509_CRL_set_version(list.get(), X509_CRL_VERSION_2) == 1 &&
           X509_CRL_set_issuer_name(list.get(), X509_get_subject_name(issuer)) == 1 &&
           X509_CRL_set1_lastUpdate(list.get(), made.get()) == 1 &&
           X509_CRL_set1_nextUpdate(list.get(), X509_get0_notAfter(issuer)) == 1,
       "start a revocation list");
  for (const auto& serial : serials) {
    BIGNUM* parsed = nullptr;
    const auto digits = static_cast<std::size_t>(BN_hex2bn(&parsed, serial.c_str()));
    const openssl::Owned<BIGNUM, BN_free> number(parsed);
    if (digits == 0 || digits != serial.size())
      throw Error("cannot revoke " + text::quote(serial) + ": it is no serial number");
    const openssl::Owned<ASN1_INTEGER, ASN1_INTEGER_free> integer(BN_to_ASN1_INTEGER(number.get(), nullptr));
    auto* entry = X509_REVOKED_new();
    need(X509_CRL_add0_revoked(list.get(), entry) == 1 && X509_REVOKED_set_serialNumber(entry, integer.get()) == 1 &&
             X509_REVOKED_set_revocationDate(entry, made.get()) == 1,
         "add to a revocation list");
  }
  const auto key = usable_key(signer.key);
  need(X509_CRL_sign(list.get(), key.get(), digest_to_sign_with(key.get())) > 0, "sign a revocation list");
  std::string der(static_cast<std::size_t>(std::max(i2d_X509_CRL(list.get(), nullptr), 0)), '\0');
  auto* place = openssl::buffer_of(der);
  need(i2d_X509_CRL(list.get(), &place) > 0, "encode a revocation list");
  return der;
}

}  // namespace etcdboot::pki
