#include "lib/cluster/invite.hpp"
#include "lib/cluster/stored_config.hpp"
#include "lib/pki/issue.hpp"
#include "lib/pki/store.hpp"
#include "lib/pki/validity.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

using pki::Role;

pki::Needs quick_needs() { return {"/pki", "cp1", "ECDSA-P256", 24h, 48h, {"192.0.2.1"}, {"192.0.2.1"}}; }

pki::Bundle completed(const pki::Bundle& have, const pki::Needs& needs = quick_needs()) {
  return pki::repair(have, needs, pki::find_faults(have, needs, some_day), some_day);
}

}  // namespace

TEST_CASE("a certificate that lacks a SAN is reissued with its key and its old SANs") {
  const auto first = completed({});
  CHECK(completed(first) == first);
  auto needs = quick_needs();
  needs.peer_sans = {"new.test"};
  const auto second = completed(first, needs);
  const auto peer = pki::Certificate::parse(second[Role::peer].certificate).value_or(pki::Certificate());
  CHECK((peer.covers("new.test") && peer.covers("192.0.2.1")));
  CHECK(second[Role::peer].key == first[Role::peer].key);
  CHECK(second[Role::server] == first[Role::server]);

  auto keyless = first;
  keyless[Role::ca].key.clear();
  CHECK(completed(keyless) == keyless);
  CHECK_HAS(error_of([&] { completed(keyless, needs); }), "lacks the SAN new.test");
}

TEST_CASE("a certificate stays usable however many others are read after it") {
  const auto bundle = completed({});
  const auto authority = pki::Certificate::parse(bundle[Role::ca].certificate).value_or(pki::Certificate());
  for (std::size_t i = 0; i < 300; ++i) {
    const auto peer = pki::Certificate::parse(bundle[Role::peer].certificate + std::string(i, '\n'));
    REQUIRE((peer && peer->is_issued_by(authority)));
  }
}

TEST_CASE("a certificate is due in the last third of its life, however long that is") {
  constexpr std::time_t day = 24h / 1s;
  pki::Certificate certificate;
  certificate.not_before = some_day - pki::backdated / 1s;
  certificate.not_after = some_day + 30 * day;
  CHECK_FALSE(pki::is_due(certificate, some_day + 20 * day - 1));
  CHECK(pki::is_due(certificate, some_day + 20 * day));
  certificate.not_after = some_day + 365'000 * day;
  CHECK_FALSE(pki::is_due(certificate, some_day));
  CHECK(pki::is_due(certificate, certificate.not_after - day));
}

TEST_CASE("a CA is never replaced, and neither is another CA's certificate") {
  auto bundle = completed({});
  bundle[Role::ca] = {};
  CHECK_HAS(error_of([&] { completed(bundle); }), "is missing");
  bundle[Role::ca] = completed({})[Role::ca];
  CHECK_HAS(error_of([&] { completed(bundle); }), "not signed by the CA");
  bundle[Role::ca].certificate = "garbage";
  CHECK_HAS(error_of([&] { completed(bundle); }), "put the cluster's CA back");
}

TEST_CASE("a pair that a kill left half switched loads as a matching pair") {
  const TemporaryRoot root;
  const auto bundle = completed({});
  pki::save(root.files, "/pki", bundle);
  root.files.write("/pki/etcd/.peer.crt.pair", bundle[Role::peer].certificate + "\n" + bundle[Role::peer].key);
  root.files.link("/pki/etcd/peer.crt", ".peer.crt.pair");
  root.files.link("/pki/etcd/peer.key", ".peer.crt.pair");
  CHECK(pki::load(root.files, "/pki") == bundle);

  // The next switch is cut short too, by a folder where its link is to be made.
  const auto obstacle = host::temporary_name("/pki/etcd/peer.key");
  root.files.write(obstacle + "/file", "");
  pki::Bundle other;
  other[Role::peer] = completed({})[Role::peer];
  CHECK_THROWS_AS(pki::save(root.files, "/pki", other), Error);
  root.files.remove_tree(obstacle);
  CHECK(pki::load(root.files, "/pki") == bundle);

  pki::save(root.files, "/pki", bundle);
  CHECK(root.files.read("/pki/etcd/peer.crt") == bundle[Role::peer].certificate);
  CHECK_FALSE(root.files.exists("/pki/etcd/.peer.crt.pair"));
}

TEST_CASE("only a member of this cluster can sign the stored config") {
  const auto bundle = completed({});
  const auto& ca = bundle[Role::ca].certificate;
  const auto verdict = [&](const std::string& stored) { return error_of([&] { cluster::verify_config(stored, ca); }); };
  const auto stored = cluster::sign_config("a: b\n", bundle[Role::peer], {});
  CHECK(cluster::verify_config(stored, ca) == "a: b\n");
  CHECK_HAS(verdict(text::replace_all(stored, "a: b", "a: c")), "changed after");
  CHECK_HAS(verdict(cluster::sign_config("a: b\n", bundle[Role::apiserver_client], {})), "is a client");
  CHECK_HAS(verdict(cluster::sign_config("a: b\n", completed({})[Role::peer], {})), "not from this cluster's CA");
  CHECK_HAS(verdict("a: b"), "not in etcdboot's format");
  const pki::Pair expired{
      pki::renew(bundle[Role::peer].certificate, pki::Signer::of(bundle[Role::ca]), some_day, -1min),
      bundle[Role::peer].key};
  CHECK(verdict(cluster::sign_config("a: b\n", expired, {})).empty());
}

TEST_CASE("an invite never holds the CA key, and is refused when cut") {
  const cluster::Invite invite{"cp2", {"192.0.2.2"}, 7, net::parse_urls("https://192.0.2.1:2379"), completed({}), "",
                               ""};
  const auto bytes = invite.serialize();
  CHECK_FALSE(text::has(bytes, text::split(invite.certificates[Role::ca].key, '\n').at(1)));
  CHECK(cluster::Invite::parse(bytes, "f").certificates[Role::peer] == invite.certificates[Role::peer]);
  for (std::size_t size = 0; size + 2 < bytes.size(); size += 97)
    CHECK_HAS(error_of([&] { cluster::Invite::parse(bytes.substr(0, size), "f"); }), "cut short");
}

}  // namespace etcdboot::test
