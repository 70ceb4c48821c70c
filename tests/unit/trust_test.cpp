#include "lib/pki/authorities.hpp"
#include "lib/pki/issue.hpp"
#include "phases/checks/trust_files.hpp"
#include "phases/trust/check_renewals.hpp"
#include "phases/trust/plan_revocation.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

using Verdict = cluster::TrustVerdict::Kind;

pki::Needs needs_of(const std::string& name) { return {"/pki", name, "ECDSA-P256", 24h, 48h}; }

pki::Bundle node_under(const pki::Pair& authority, const std::string& name) {
  pki::Bundle have;
  have[pki::Role::ca] = authority;
  return pki::repair(have, needs_of(name), pki::find_faults(have, needs_of(name), some_day), some_day);
}

pki::Certificate first_in(const std::string& pem) { return pki::Certificate::parse(pem).value_or(pki::Certificate()); }

cluster::Trust signed_by(cluster::Trust trust, const pki::Pair& authority) {
  trust.sign({authority.key});
  return trust;
}

/// A node with the CA key, one without, and a CA of someone else's.
struct TwoNodes {
  pki::Bundle holder = node_under({}, "cp1");
  pki::Pair ca = holder[pki::Role::ca];
  pki::Bundle keyless = [this] {
    auto bundle = node_under(ca, "cp2");
    bundle[pki::Role::ca].key.clear();
    return bundle;
  }();
  pki::Pair other = node_under({}, "other")[pki::Role::ca];
  phases::NodeView signer{.now = some_day + 60, .certificates = holder};
};

}  // namespace

TEST_CASE("a serial number is read as tools print it") {
  for (const auto* typed : {"a1b", "0A1B", "0a:1b", "0x0a1b", "serial=0A1B\n"})
    CHECK(pki::parse_serial(typed) == "a1b");
  for (const auto* typed : {"", "0x", "cp2", "-a1b", "a1 b"}) CHECK(!pki::parse_serial(typed));
}

TEST_CASE("only the CA key makes a record count, and in a rotation by pin only the new one") {
  TwoNodes nodes;
  auto& own = nodes.keyless;
  const auto verdict = [&](const cluster::Trust& trust, const std::string& pin = "") {
    return cluster::verify_trust(trust.text, own, pin).kind;
  };
  const auto first = signed_by({.order = 5, .revoked = {"a1"}}, nodes.ca);
  CHECK(verdict(first) == Verdict::accepted);
  CHECK(verdict(signed_by({.order = 6}, nodes.holder[pki::Role::peer])) == Verdict::forged);
  own.trust = first.text;
  CHECK(verdict(signed_by({.order = 4}, nodes.ca)) == Verdict::stale);
  CHECK(verdict({}) == Verdict::stale);

  // Whoever has the old key may have pushed the order up.
  const auto pin = pki::pin_of(nodes.other.certificate);
  const cluster::Trust offer{9,   cluster::Trust::Stage::trusting, nodes.ca.certificate, nodes.other.certificate, "",
                             true};
  CHECK(verdict(signed_by(offer, nodes.other)) == Verdict::needs_pin);
  CHECK(verdict(signed_by(offer, nodes.holder[pki::Role::peer]), pin) == Verdict::needs_pin);
  own.trust = signed_by({.order = 1000}, nodes.ca).text;
  REQUIRE(verdict(signed_by(offer, nodes.other), pin) == Verdict::accepted);

  own = certs::with_trust(own, signed_by(offer, nodes.other), {}, {}, needs_of("cp2"), some_day);
  auto next = offer;
  next.order = 10;
  next.stage = cluster::Trust::Stage::aborted;
  CHECK(verdict(signed_by(next, nodes.ca)) != Verdict::accepted);
  CHECK(verdict(signed_by(next, nodes.other)) == Verdict::accepted);

  own.trust = R"({"format": 2})";
  CHECK_HAS(error_of([&] { cluster::own_trust(own); }), "newer etcdboot");
}

TEST_CASE("only the member that shows a certificate gets it renewed, and with the names that it has") {
  const TwoNodes nodes;
  const auto request = phases::renewal_of(nodes.keyless, {pki::Role::peer, pki::Role::apiserver_client});
  const Strings shown{first_in(nodes.keyless[pki::Role::peer].certificate).pem};
  const auto reply = phases::answered(request, shown, nodes.signer, {});
  REQUIRE(reply.answers.size() == 2);
  CHECK(first_in(reply.answers.at(pki::Role::peer)).sans == first_in(shown.front()).sans);
  CHECK(!first_in(reply.answers.at(pki::Role::apiserver_client)).server_auth);

  const auto refusal = [&](const pki::Bundle& asker, const Strings& revoked = {}) {
    const auto asked = cluster::Renewal::of(asker, request.issuer, request.wanted);
    const auto refused = phases::answered(asked, shown, nodes.signer, {.revoked = revoked});
    CHECK(refused.answers.empty());
    return refused.refusal;
  };
  CHECK_HAS(refusal(node_under(nodes.ca, "cp2")), "that the member shows");
  for (const auto role : request.wanted)
    CHECK_HAS(refusal(nodes.keyless, pki::serials_in(nodes.keyless[role].certificate)), "is revoked");
  for (const auto& pair : {node_under(nodes.other, "cp2")[pki::Role::apiserver_client], nodes.ca}) {
    auto mixed = nodes.keyless;
    mixed[pki::Role::apiserver_client] = pair;
    CHECK_HAS(refusal(mixed), "not from this cluster's CA");
  }
}

TEST_CASE("a member without TLS is known by a peer certificate for its own host") {
  const TwoNodes nodes;
  const auto request = phases::renewal_of(nodes.keyless, {pki::Role::peer});
  const auto counts_for = [&](const std::string& peer_url, const std::string& fault = "") {
    const cluster::MemberHealth health{{2, "cp2", net::parse_urls(peer_url)}, {}, {"http", "192.0.2.2", 2379}, fault};
    return !phases::standing_for_handshake(request, health).empty();
  };
  CHECK(counts_for("http://cp2:2380"));
  CHECK(!counts_for("http://cp3:2380"));
  CHECK(!counts_for("https://cp2:2380"));
  CHECK(!counts_for("http://cp2:2380", "it is down"));
}

TEST_CASE("a node takes no answer but its own certificate with later dates") {
  const TwoNodes nodes;
  const auto& own = nodes.keyless[pki::Role::peer];
  const auto after = [&](const std::string& answer, const Strings& revoked = {}) {
    return certs::with_trust(nodes.keyless, {.revoked = revoked}, {}, {{pki::Role::peer, answer}}, {},
                             some_day + 60)[pki::Role::peer]
        .certificate;
  };
  const auto signer = pki::Signer::of(nodes.ca);
  const auto good = pki::renew(own.certificate, signer, some_day + 60, 24h);
  CHECK(after(good) == good);
  CHECK(after(good + nodes.holder[pki::Role::peer].certificate) == good);
  CHECK(after(good, pki::serials_in(good)) == own.certificate);
  for (const auto& bad : Strings{"text", nodes.holder[pki::Role::peer].certificate,
                                 pki::issue({"cp2", "", {"localhost"}, true}, own.key, signer, some_day, 24h),
                                 pki::renew(own.certificate, signer, some_day - 60, 24h),
                                 pki::renew(own.certificate, signer, some_day + 3600, 24h),
                                 pki::renew(own.certificate, pki::Signer::of(nodes.other), some_day, 24h)})
    CHECK(after(bad) == own.certificate);
}

TEST_CASE("a leaked invite cannot keep itself from being revoked by a report in a member's name") {
  const TwoNodes nodes;
  const auto leaked = node_under(nodes.ca, "cp2");
  auto issued = cluster::Issued::all_of("cp2", "invite", leaked);
  const auto renewed = pki::renew(leaked[pki::Role::peer].certificate, pki::Signer::of(nodes.ca), some_day, 24h);
  const phases::Revocable file{"file", issued};
  issued.push_back(cluster::Issued::of("renamed", "member", "", renewed));
  phases::TrustBasis basis{nodes.signer, survey_of("v")};
  const auto chosen = phases::choose_revocation({file}, issued, basis);
  CHECK((chosen.added.size() == 5 && pki::is_revoked(renewed, chosen.added)));

  const auto id = basis.survey.members.front().member.id;
  const auto verdict = [&](const phases::ShownCertificates& shown) {
    return told(phases::check_no_member_is_cut_off(chosen, issued, basis, shown));
  };
  const phases::ShownCertificates honest{{id, {first_in(nodes.keyless[pki::Role::peer].certificate).pem}}};
  CHECK_HAS(verdict({}), "cannot tell");
  CHECK_HAS(verdict({{id, {renewed}}}), "would cut off");
  basis.shared.reports[id] = cluster::Report{.trust = cluster::TrustNote{.serials = chosen.added},
                                             .signer = leaked[pki::Role::peer].certificate};
  CHECK(verdict(honest).empty());
  CHECK_HAS(verdict({}), "would cut off");
}

TEST_CASE("the releases that skip a revocation list are known") {
  const auto skips = [](const char* release) {
    return !phases::check_list_is_not_skipped("cp1", flags::Version::parse(release)).empty();
  };
  for (const auto* release : {"3.4.37", "3.5.31", "3.6.12"}) CHECK(skips(release));
  for (const auto* release : {"3.5.32", "3.6.13", "3.7.0"}) CHECK(!skips(release));
}

}  // namespace etcdboot::test
