#include "phases/doctor/check_advice.hpp"
#include "phases/doctor/check_space.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

constexpr std::uint64_t megabyte = 1'000'000;

// Each member has a quota of 100 MB, and a database of `size` MB with so much in use.
std::string advice_on_space(std::uint64_t size, const std::vector<std::uint64_t>& in_use, phases::SpaceView view = {}) {
  auto survey = survey_of(text::join(Strings(in_use.size(), "3.5.16"), " "));
  for (auto& each : survey.members) {
    each.status =
        etcd::Status{.database_size = size * megabyte, .database_in_use = in_use.at(each.member.id - 1) * megabyte};
    view.quotas[each.member.id] = 100 * megabyte;
  }
  if (size > 100) survey.alarms = {{1, etcd::Alarm::no_space}};
  view.own = 1;
  const auto findings = phases::diagnose_space(survey, view);
  return findings.empty() ? "nothing" : findings.front().command.str();
}

phases::Rehearse refusing(const Strings& lines) {
  return [lines](const Strings& words) {
    return std::vector(contains(lines, text::join(words, " ")) ? 1 : 0, Problem{{}, "it is refused", ""});
  };
}

std::string command_left(const Finding& finding, const cluster::Survey& survey,
                         const phases::Obstacles& obstacles = {refusing({})},
                         const phases::ClusterTarget& target = {}) {
  return phases::with_working_commands({finding}, survey, obstacles, target).at(0).command.str();
}

}  // namespace

TEST_CASE("a database near its quota is defragmented if that helps, and else gets a larger one") {
  CHECK(advice_on_space(79, {79}) == "nothing");
  CHECK(advice_on_space(80, {10}) == "etcdboot defrag");
  CHECK(advice_on_space(80, {10}, {.cramped = {1}}).empty());
  CHECK(advice_on_space(80, {79}) ==
        "etcdboot config upload --etcd-arg quota-backend-bytes=200000000 && etcdboot apply");
  CHECK(advice_on_space(80, {79}, {.sets_own_quota = true}) ==
        "etcdboot apply --etcd-arg quota-backend-bytes=200000000");
}

TEST_CASE("a full database gets advice that needs no write, and the alarm is cleared by the last node") {
  const std::string raise = "etcdboot apply --local --etcd-arg quota-backend-bytes=";
  CHECK(advice_on_space(120, {10}) == "etcdboot defrag");
  CHECK(advice_on_space(100, {100}) == raise + "200000000");
  CHECK(advice_on_space(120, {120}) == raise + "240000000 && etcdboot defrag");
  CHECK(advice_on_space(120, {120, 120, 120}) == raise + "240000000");
  CHECK(advice_on_space(120, {10, 120, 10}).empty());
}

TEST_CASE("a command is printed only if its dry run is not refused") {
  const Finding down{ProblemId::member_down, "cp1", "", "", "etcdboot apply"};
  auto survey = survey_of("down 3.5.16 3.5.16");
  CHECK(command_left(down, survey) == "etcdboot apply");
  CHECK(command_left(down, survey, {refusing({"apply"})}).empty());
  CHECK(command_left(down, survey, {refusing({"apply"}), {}, true}) == "etcdboot apply --local");
  CHECK(command_left(down, survey, {refusing({"apply", "apply --local"}), {}, true}).empty());
  const Findings of_host{{ProblemId::missing_address, "192.0.2.1", "the address is gone"}};
  CHECK(command_left({ProblemId::no_quorum, "", "", "", "etcdboot recover"}, survey, {refusing({}), of_host}).empty());
  survey.alarms = {{2, etcd::Alarm::no_space}};
  CHECK(command_left(down, survey, {refusing({}), {}, true}) == "etcdboot apply --local");
}

TEST_CASE("a restore of the latest snapshot is printed only if the store's names settle which that is") {
  const Finding wiped{ProblemId::wiped_member, "cp1", "", "", phases::restore_latest};
  const auto survey = survey_of("down");
  CHECK(command_left(wiped, survey) == phases::restore_latest);
  CHECK(command_left(wiped, survey, {.of_store = "the store holds no snapshot"}).empty());
  CHECK(command_left(wiped, survey, {.must_open_a_snapshot = true}).empty());
}

TEST_CASE("from another host, a command names the cluster as the user has") {
  const phases::ClusterTarget target{net::parse_urls("https://192.0.2.1:2379"), "/my pki"};
  CHECK(command_left({ProblemId::alarm, "", "", "", "etcdboot defrag"}, survey_of("3.5.16"), {refusing({})}, target) ==
        "etcdboot defrag --endpoints https://192.0.2.1:2379 --cert-dir '/my pki'");
  CHECK(
      command_left({ProblemId::open_key, "", "", "", "etcdboot maintain"}, survey_of("3.5.16"), {refusing({})}, target)
          .empty());
}

}  // namespace etcdboot::test
