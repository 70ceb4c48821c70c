// Whom a host believes in a backup store.
#include "phases/checks/store_trust.hpp"

#include "lib/pki/authorities.hpp"
#include "lib/pki/issue.hpp"
#include "phases/checks/latest_signed.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

using cluster::Signer;

struct SomeCa {
  std::string key = pki::make_key(pki::quickest_algorithm);
  std::string certificate = pki::make_authority(key, some_day, 24h);
  std::string member = new_member();

  std::string new_member() const {
    return pki::issue({.common_name = "node", .server_auth = true}, key, pki::Signer::of({certificate, key}), some_day,
                      24h);
  }
  pki::Bundle on_host() const {
    pki::Bundle certificates;
    certificates[pki::Role::ca].certificate = certificate;
    return certificates;
  }
  /// A record by `member`, so many seconds after `some_day`. It ends these certificates and CAs at that time.
  cluster::BackupRecord record(const cluster::History& history, int time, const Strings& ended = {}) const {
    cluster::Trust trust;
    for (const auto& pem : ended) {
      const auto each = pki::Certificate::first_in(pem);
      each.is_ca ? void(trust.former += pem) : trust.revoked.push_back(each.serial);
      trust.ended[each.is_ca ? pki::pin_of(each) : each.serial] = some_day + time;
      trust.order = static_cast<std::uint64_t>(time);
    }
    if (!ended.empty()) trust.sign({key});
    return {.history = history, .authority = certificate, .trust = trust, .time = some_day + time, .signer = member};
  }
};

cluster::History production() { return {backup::HistoryName::of(1, "a")}; }
cluster::History restored_at(int time, bool is_in_place) {
  auto child = production().child({.time = some_day + time, .is_in_place = is_in_place});
  child.name = backup::HistoryName::of(2, "a");
  return child;
}

}  // namespace

TEST_CASE("a host that has only ca.crt learns of a revocation from the store, and of no record by the revoked") {
  const SomeCa ca;
  const auto revoked = ca.new_member();
  auto backdated = ca.record(production(), 5);
  backdated.signer = revoked;
  backdated.upload_order = 999;
  const auto trust =
      phases::trusts_in_store({backdated, ca.record(production(), 10, {revoked})}, ca.on_host(), "").at(0);
  CHECK(trust.signers.judge(revoked, production().name, some_day + 10) == Signer::member);
  CHECK(trust.signers.judge(revoked, production().name, some_day + 11) == Signer::revoked);
  CHECK(trust.signers.judge(revoked, restored_at(11, true).name, some_day + 12) == Signer::revoked);
  CHECK((trust.records.size() == 1 && trust.records.front().trust.order == 10));
}

TEST_CASE("a stranger's record revokes nobody, and adds no CA") {
  const SomeCa ca;
  const SomeCa stranger;
  auto planted = stranger.record(production(), 10, {ca.member});
  planted.authority += ca.certificate;
  const std::vector records{ca.record(production(), 5), planted};
  for (const auto& trusts : {phases::trusts_in_store(records, ca.on_host(), ""),
                             phases::trusts_in_store(records, {}, pki::pin_of(ca.certificate))}) {
    CHECK(trusts.at(0).signers.may_sign(ca.member, production().name));
    CHECK(trusts.at(0).signers.judge(stranger.member, production().name, 0) == Signer::other_ca);
    CHECK(trusts.at(0).records.size() == 1);
  }
  CHECK_HAS(error_of([&] { phases::trusts_in_store(records, {}, "sha256:00"); }), pki::pin_of(ca.certificate));
}

TEST_CASE("a host with no CA follows a rotation, unless the old CA has gone on after it") {
  const SomeCa old;
  const SomeCa next;
  std::vector records{old.record(production(), 5), next.record(production(), 10, {old.certificate})};
  const auto trusts = phases::trusts_in_store(records, {}, "");
  REQUIRE(trusts.size() == 1);
  CHECK(trusts.front().pins == pki::pin_of(next.certificate));
  CHECK(trusts.front().signers.judge(old.member, production().name, some_day + 9) == Signer::member);
  CHECK(trusts.front().signers.judge(old.member, production().name, some_day + 11) == Signer::revoked);

  records.push_back(old.record(production(), 20));
  CHECK(phases::trusts_in_store(records, {}, "").size() == 2);
}

TEST_CASE("what a restored copy revokes holds for its parent only if it has taken over") {
  const SomeCa ca;
  const auto former = ca.new_member();
  const auto with_child = [&](bool is_in_place) {
    return phases::trusts_in_store({ca.record(production(), 5), ca.record(restored_at(10, is_in_place), 20, {former})},
                                   ca.on_host(), "")
        .at(0);
  };
  CHECK(with_child(false).signers.may_sign(former, production().name));
  CHECK_FALSE(with_child(true).signers.may_sign(former, production().name));
  const auto trust = with_child(false);
  CHECK(trust.newest_for({.history = production(), .live_at = some_day + 9})->trust.order == 20);
  CHECK(trust.newest_for({.history = production(), .live_at = some_day + 30})->trust.order == 0);
}

TEST_CASE("an unsigned snapshot is the latest only where there is no signed one, and after a question") {
  // Each word is a snapshot, one an hour: its cluster, and `s` if it is signed or `u` if not.
  const auto latest = [](const char* words, etcd::Id own = 0, bool has_recipients = false) -> std::string {
    phases::StoreView store{"/b"};
    const auto kinds = text::words(words);
    for (const auto& each : kinds) {
      store.snapshots.push_back(
          {static_cast<std::time_t>(store.snapshots.size()), backup::HistoryName::of(each[0] - '0', "a")});
    }
    const phases::Provenance provenance{
        [&](const backup::Snapshot& each) { return kinds.at(each.time)[1] == 's' ? Signer::member : Signer::nobody; },
        [&](const backup::HistoryName& /*history*/) { return has_recipients; }};
    phases::LatestRequest request;
    request.own.name = backup::HistoryName::of(own, "a");
    try {
      const auto chosen =
          std::ranges::max(phases::only_eligible(store, provenance, request).snapshots, {}, &backup::Snapshot::time);
      return std::to_string(chosen.time) +
             (phases::doubt_latest(store, chosen, provenance, request).question.empty() ? "" : "?");
    } catch (const Error& error) {
      return name_of(error.id());
    }
  };
  CHECK(latest("1u 1s 1u") == "1");
  CHECK(latest("1u 1u") == "1?");
  CHECK(latest("1s 2u") == "0?");
  CHECK(latest("1s 2u", 1) == "0");
  CHECK(latest("1s 2u", 2) == "1?");
  CHECK(latest("1u", 1, true) == "UnsignedSnapshot");
}

}  // namespace etcdboot::test
