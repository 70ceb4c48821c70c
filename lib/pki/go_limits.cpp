#include "lib/pki/go_limits.hpp"

#include <openssl/err.h>

#include <array>
#include <set>

#include "lib/pki/openssl.hpp"

namespace etcdboot::pki {
namespace {

struct KeyAlgorithm {
  int id = NID_undef;
  /// NID_undef unless the key's parameters are the name of a curve.
  int curve = NID_undef;
};

KeyAlgorithm key_algorithm_of(const X509* certificate) {
  ASN1_OBJECT* id = nullptr;
  X509_ALGOR* algorithm = nullptr;
  X509_PUBKEY_get0_param(&id, nullptr, nullptr, &algorithm, X509_get_X509_PUBKEY(certificate));
  int type = 0;
  const void* parameter = nullptr;
  X509_ALGOR_get0(nullptr, &type, &parameter, algorithm);
  return {OBJ_obj2nid(id), type == V_ASN1_OBJECT ? OBJ_obj2nid(static_cast<const ASN1_OBJECT*>(parameter)) : NID_undef};
}

bool repeats_an_extension(const X509* certificate) {
  std::set<std::string> seen;
  for (int i = 0; i < X509_get_ext_count(certificate); ++i) {
    const auto* id = X509_EXTENSION_get_object(X509_get_ext(certificate, i));
    if (!seen.emplace(OBJ_get0_data(id), OBJ_get0_data(id) + OBJ_length(id)).second) return true;
  }
  return false;
}

}  // namespace

std::string go_parse_fault(const Certificate& certificate) {
  constexpr std::array curves{NID_secp224r1, NID_X9_62_prime256v1, NID_secp384r1, NID_secp521r1};
  const auto key = key_algorithm_of(certificate.decoded.get());
  if (key.id == NID_X9_62_id_ecPublicKey && !contains(curves, key.curve)) {
    return key.curve == NID_undef ? "has a key whose curve is spelled out, and not named"
                                  : std::string("has a key on the curve ") + OBJ_nid2sn(key.curve);
  }
  return repeats_an_extension(certificate.decoded.get()) ? "has one extension twice" : "";
}

std::string go_key_fault(const Certificate& certificate) {
  const auto id = key_algorithm_of(certificate.decoded.get()).id;
  if (!contains(std::array{NID_rsaEncryption, NID_X9_62_id_ecPublicKey, NID_ED25519}, id))
    return std::string("has a key of the type ") + OBJ_nid2sn(id);
  const auto* key = X509_get0_pubkey(certificate.decoded.get());
  ERR_clear_error();
  const bool is_short = id == NID_rsaEncryption && key != nullptr && EVP_PKEY_get_bits(key) < 1024;
  return is_short ? "has an RSA key of less than 1024 bits" : "";
}

}  // namespace etcdboot::pki
