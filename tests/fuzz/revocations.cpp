#include <openssl/x509.h>

#include "lib/cluster/trust.hpp"
#include "lib/doc/json.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/pki/issue.hpp"
#include "tests/fuzz/target.hpp"

namespace etcdboot::test {
namespace {

constexpr std::time_t day_of_revoking = 1'800'000'000;

pki::Bundle with_new_authority() {
  pki::Bundle certificates;
  auto& authority = certificates[pki::Role::ca];
  authority.key = pki::make_key(pki::quickest_algorithm);
  authority.certificate = pki::make_authority(authority.key, day_of_revoking, 24h);
  return certificates;
}

// Without its sign and leading zeros.
std::string digits_of(const std::string& serial) {
  return text::lower(serial.substr(std::min(serial.find_first_not_of("-0"), serial.size())));
}

Strings serials_on_list(const std::string& der) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(der.data());
  auto* list = d2i_X509_CRL(nullptr, &bytes, static_cast<long>(der.size()));
  must(list != nullptr);
  Strings serials;
  const auto* entries = X509_CRL_get_REVOKED(list);
  for (int i = 0; i < sk_X509_REVOKED_num(entries); ++i) {
    auto* number = ASN1_INTEGER_to_BN(X509_REVOKED_get0_serialNumber(sk_X509_REVOKED_value(entries, i)), nullptr);
    char* hex = BN_bn2hex(number);
    serials.push_back(digits_of(hex));
    OPENSSL_free(hex);
    BN_free(number);
  }
  X509_CRL_free(list);
  return serials;
}

}  // namespace
}  // namespace etcdboot::test

// etcdboot reads what is revoked from the record of trust, and only writes the CRL. The input is taken as a record's
// body, which counts only once the CA has signed it, and must then give a CRL with just its serials. It is also taken
// as a whole record, and as a serial that the user has typed.
void fuzz_one(std::string_view input) {
  using namespace etcdboot;
  using Kind = cluster::TrustVerdict::Kind;
  static const auto certificates = test::with_new_authority();
  static const auto signer = pki::Signer::of(certificates[pki::Role::ca]);
  const std::string body(input);
  if (const auto serial = pki::parse_serial(body)) must(pki::parse_serial(*serial) == serial);
  must(cluster::verify_trust(body, certificates).trust.order == 0);

  const auto record = doc::to_json(doc::Value::map({{"format", 1}, {"trust", body}}));
  auto trust = cluster::Trust::parse(record);
  if (!trust) return;
  must(cluster::verify_trust(record, certificates).kind != Kind::accepted);
  trust->sign({signer.key});
  const auto verdict = cluster::verify_trust(trust->text, certificates);
  must(verdict.kind == Kind::accepted && verdict.trust.revoked == trust->revoked && verdict.trust.list == trust->list);
  const auto& authority = certificates[pki::Role::ca].certificate;
  must(contains(pki::pins_in(trust->with_all_known(authority)), pki::pin_of(authority)));

  Strings wanted;
  for (const auto& serial : trust->revoked) wanted.push_back(test::digits_of(serial));
  must(test::serials_on_list(pki::revocation_list(trust->revoked, signer, test::day_of_revoking)) == wanted);
}
