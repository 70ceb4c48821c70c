#include <random>

#include "lib/backup/retention.hpp"
#include "lib/backup/signing.hpp"
#include "lib/doc/xml.hpp"
#include "phases/checks/backups.hpp"
#include "phases/snapshot/plan_prune.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

// Each word is a snapshot: its cluster, its founding, and its hour after `some_day`, such as `1a3`.
std::vector<backup::Snapshot> snapshots_of(const std::string& words) {
  std::vector<backup::Snapshot> snapshots;
  for (const auto& word : text::words(words)) {
    const auto owner = backup::HistoryName::of(text::parse_unsigned(word.substr(0, 1)).value_or(0), word.substr(1, 1));
    snapshots.push_back(
        {some_day + 3600 * static_cast<std::time_t>(text::parse_unsigned(word.substr(2)).value_or(0)), owner});
  }
  return snapshots;
}

Strings names_of(const std::vector<backup::Snapshot>& snapshots) {
  Strings names;
  for (const auto& each : snapshots) names.push_back(each.name());
  return names;
}

}  // namespace

// The four examples of "Signature Calculations for the Authorization Header", in AWS's S3 API reference.
TEST_CASE("requests are signed as in AWS's published examples") {
  const auto sign = [](backup::Unsigned request, const std::string& token = "") {
    const backup::Credentials credentials{"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", token};
    request.headers["host"] = "examplebucket.s3.amazonaws.com";
    return backup::sign_request(std::move(request), credentials, "us-east-1", 1'369'353'600);
  };
  const backup::Fields range{{"range", "bytes=0-9"}};
  CHECK(sign({"GET", "/test.txt", {}, range}).headers.back() ==
        "authorization: AWS4-HMAC-SHA256 Credential=AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/aws4_request, "
        "SignedHeaders=host;range;x-amz-content-sha256;x-amz-date, "
        "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");

  const backup::Fields headers{{"date", "Fri, 24 May 2013 00:00:00 GMT"},
                               {"x-amz-storage-class", "REDUCED_REDUNDANCY"}};
  const auto put = sign({"PUT", "/test$file.text", {}, headers, "Welcome to Amazon S3."});
  CHECK(put.target == "/test%24file.text");
  CHECK_HAS(put.headers.back(), "=98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd");
  CHECK(
      contains(put.headers, "x-amz-content-sha256: 44ce7dd67c959e0d3524ffac1771dfbba87d2b6b4b4e99e42034a8b803f8b072"));

  const backup::Fields bare{{"lifecycle", ""}};
  CHECK_HAS(sign({"GET", "/", bare}).headers.back(),
            "=fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543");
  const backup::Fields unsorted{{"prefix", "J"}, {"max-keys", "2"}};
  CHECK_HAS(sign({"GET", "/", unsorted}).headers.back(),
            "=34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");

  const auto temporary = sign({"GET", "/"}, "token");
  CHECK(contains(temporary.headers, "x-amz-security-token: token"));
  CHECK_HAS(temporary.headers.back(), "x-amz-date;x-amz-security-token,");
}

TEST_CASE("only a name in exactly our format counts as a snapshot") {
  const std::string name = "etcd-20260131T120000Z-cdf818194e3a8c32-5e1f07ab.db";
  const auto snapshot = backup::Snapshot::parse(name + ".age").value_or(backup::Snapshot());
  CHECK(text::format_time(snapshot.time) == "2026-01-31T12:00:00Z");
  CHECK((snapshot.history == backup::HistoryName{0xcdf818194e3a8c32, "5e1f07ab"} && snapshot.is_encrypted));
  CHECK(backup::Snapshot::parse(name));
  // The digest must never change, or a cluster would not recognise the snapshots that it has stored.
  CHECK(backup::HistoryName::of(1, "abc").founding == "ba7816bf");
  for (const auto& other : {name + ".bak", "old-" + name, text::upper(name), text::replace_all(name, "0131", "0231"),
                            text::replace_all(name, "-cdf", "-0cdf"), text::replace_all(name, "5e1f07ab", "whatever"),
                            std::string("etcd-")})
    CHECK_FALSE(backup::Snapshot::parse(other));
}

TEST_CASE("pruning spares the newest, other clusters' and those from the future") {
  const auto surplus = [](const char* all, const char* now, std::size_t keep, const char* unsound = "") {
    backup::Listing listing;
    for (const auto& name : names_of(snapshots_of(all))) listing[name] = 1;
    const auto present = snapshots_of(now).front();
    phases::PruneRequest request{present.history, backup::Settings(), present.time};
    request.settings.keep.last = keep;
    request.is_sound = [&](const std::string& name) { return !contains(names_of(snapshots_of(unsound)), name); };
    return phases::surplus_files(listing, request);
  };
  CHECK(surplus("1a1 1a2 1a3 1a4", "1a4", 2) == names_of(snapshots_of("1a1 1a2")));
  CHECK(surplus("1a1 1a2", "1a2", 5).empty());
  CHECK(surplus("1b1 2a2 1a3 1a4", "1a4", 1) == names_of(snapshots_of("1a3")));
  CHECK(surplus("1a1 1a2 1a900 1a901", "1a2", 2).empty());
  // Those that no member has signed age out, and push no signed one out.
  CHECK(surplus("1a1 1a2 1a3", "1a3", 2, "1a1 1a2") == names_of(snapshots_of("1a1")));
  CHECK(surplus("1a1 1a2 1a3 1a4 1a5", "1a5", 2, "1a3 1a4 1a5") == names_of(snapshots_of("1a3")));
}

TEST_CASE("pruning after each snapshot keeps what pruning them all at once would") {
  std::minstd_rand draw(26);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const auto all_sound = [](const backup::Snapshot& /*each*/) { return true; };
  for (int round = 0; round < 20; ++round) {
    const backup::Retention keep{1 + draw() % 3, draw() % 4, draw() % 3, draw() % 3};
    const auto prune = [&](std::vector<backup::Snapshot>& snapshots) {
      const auto surplus = names_of(backup::to_prune(snapshots, keep, all_sound));
      std::erase_if(snapshots, [&](const backup::Snapshot& each) { return contains(surplus, each.name()); });
    };
    std::vector<backup::Snapshot> all;
    std::vector<backup::Snapshot> stored;
    for (auto time = some_day; all.size() < 60; time += static_cast<std::time_t>(1 + draw() % 300'000)) {
      stored.push_back(all.emplace_back(backup::Snapshot{time}));
      prune(stored);
      CHECK((stored.back().time == time && stored.size() <= keep.last + keep.daily + keep.weekly + keep.monthly));
    }
    prune(all);
    CHECK(names_of(stored) == names_of(all));
  }
}

TEST_CASE("another node's report counts only for a folder of its own, and only while that node is up") {
  const auto newest = [](const std::string& bucket, const char* members, std::time_t reported,
                         std::time_t seen_here = 0) {
    phases::SharedView shared;
    shared.backup.emplace(backup::Settings{"store", bucket});
    shared.reports[1].emplace().backup = {"store", seen_here};
    shared.reports[2].emplace().backup = {"store", reported};
    return phases::newest_backup(7, 1, survey_of(members), shared, some_day);
  };
  CHECK(newest("", "3.5.1 3.5.1", some_day - 60) == some_day - 60);
  CHECK(newest("", "3.5.1 3.5.1", some_day - 60, some_day - 60) == 7);
  CHECK(newest("", "3.5.1 3.5.1", some_day + 24h / 1s) == 7);
  CHECK(newest("", "3.5.1 down", some_day - 60) == 7);
  CHECK(newest("bucket", "3.5.1 3.5.1", some_day - 60) == 7);
}

TEST_CASE("no snapshot is saved under a CORRUPT alarm") {
  auto survey = survey_of("3.5.1");
  survey.alarms = {{1, etcd::Alarm::no_space}};
  CHECK(phases::check_worth_saving(survey).empty());
  survey.alarms = {{1, 2}};
  CHECK_HAS(told(phases::check_worth_saving(survey)), "CORRUPT");
}

TEST_CASE("XML keeps repeated elements, and is null if it is cut") {
  const std::string page = "<?xml version='1.0'?><List xmlns='x'><Key>a&amp;b</Key><Key/></List>";
  const auto list = doc::parse_xml(page)["List"];
  CHECK((list.entries().size() == 2 && list["Key"].str() == "a&b"));
  CHECK(doc::parse_xml(page.substr(0, page.size() - 3)).is_null());
}

}  // namespace etcdboot::test
