#include "phases/checks/versions.hpp"

#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

using flags::Version;

// Each member that is up has its data at these minors; a storage version only from 3.6 on.
cluster::Survey at_versions(const std::string& members, int cluster, int storage = 0) {
  auto survey = survey_of(members);
  for (auto& each : survey.members) {
    if (each.version()) each.data.cluster = Version{cluster};
    if (each.version() >= Version{6}) each.data.storage = Version{storage != 0 ? storage : cluster};
  }
  return survey;
}

// What becomes of the first member's step to a minor: "" if it may take it, or "downgrade", or the findings.
std::string step_to(int minor, const cluster::Survey& survey, const flags::Release& ran = {},
                    const etcd::DataVersions& on_disk = {}) {
  const auto& own = survey.members.front();
  const auto verdict = phases::judge_step(survey, {1, ran ? ran : own.version(), ran ? on_disk : own.data, {minor, 5}});
  return verdict.needs_downgrade ? "downgrade" : told(verdict.findings);
}

}  // namespace

TEST_CASE("an upgrade is judged against all members") {
  CHECK(step_to(5, survey_of("3.4.23 3.5.16")).empty());
  CHECK(step_to(6, survey_of("3.5.32 3.6.5")).empty());
  CHECK_HAS(step_to(6, survey_of("3.5.26 3.4.23")), "skip a minor");
  CHECK_HAS(step_to(5, survey_of("3.4.23 3.4.23 down")), "not known while it is down");
  CHECK_HAS(step_to(7, at_versions("3.6.11 3.6.11", 5)), "still works at 3.5");
  CHECK(step_to(7, at_versions("3.6.11 3.6.11", 6)).empty());
}

TEST_CASE("a minor is left only from a late patch level") {
  CHECK_HAS(step_to(6, survey_of("3.5.26 3.5.25")), "3.5.26 or later");
  CHECK_HAS(step_to(7, survey_of("3.6.11 3.6.10")), "3.6.11 or later");
  CHECK_HAS(step_to(6, survey_of("down"), Version{5, 16}), "3.5.26 or later");
  CHECK_HAS(step_to(6, survey_of("down 3.5.32"), Version{5, 16}), "3.5.26 or later");
  CHECK_HAS(step_to(6, survey_of("3.5.32 3.5.31")), "guide asks for every member on 3.5.32 or later");
}

TEST_CASE("a member whose data is too new for its release may always take the right one") {
  CHECK(step_to(6, survey_of("down down down"), Version{5, 16}, {Version{6}}).empty());
}

TEST_CASE("a member goes back at once exactly while its versions are at the target, and stay there") {
  CHECK(step_to(4, at_versions("3.5.16 3.4.23", 4)).empty());
  CHECK(step_to(5, at_versions("3.6.5 3.6.5 3.5.32", 5)).empty());
  CHECK(step_to(5, at_versions("down 3.6.5 3.6.5", 5), Version{6, 5}, {Version{5}}).empty());
  CHECK(step_to(5, at_versions("3.6.5 3.5.32", 5, 6)) == "downgrade");
  // The last member has just been upgraded, so the version is about to rise.
  CHECK(step_to(5, at_versions("3.6.5 3.6.5", 5)) == "downgrade");
  CHECK_HAS(step_to(4, at_versions("3.5.16 3.5.16", 4)), "cannot go back");
  auto lowered = at_versions("3.6.5 3.6.5", 5);
  lowered.is_downgrading = true;
  CHECK(step_to(5, lowered).empty());
  lowered.members.back().data.storage = Version{6};
  CHECK(step_to(5, lowered) == "downgrade");
}

TEST_CASE("a downgrade is for one minor, from 3.6 on, with every member up") {
  CHECK(step_to(5, at_versions("3.6.5 3.6.5 3.6.5", 6)) == "downgrade");
  CHECK_HAS(step_to(4, at_versions("3.5.16", 5)), "only from 3.6 on");
  CHECK_HAS(step_to(5, at_versions("3.7.1", 7)), "skip a minor");
  CHECK_HAS(step_to(5, at_versions("3.6.5 3.7.1", 6)), "skip a minor");
  CHECK_HAS(step_to(5, at_versions("3.6.5 3.6.5 down", 6)), "and cp3 is not");
  CHECK_HAS(step_to(5, at_versions("down 3.6.5 3.6.5", 5), Version{6, 5}, {Version{6}}), "and cp1 is not");
  CHECK_HAS(step_to(5, survey_of("3.6.5")), "does not tell");
  CHECK(phases::can_enable_downgrade(at_versions("3.6.5 3.6.5", 6), {5}));
  CHECK_FALSE(phases::can_enable_downgrade(at_versions("3.6.5 3.6.5", 5), {5}));
  CHECK_FALSE(phases::can_enable_downgrade(at_versions("3.5.16", 5), {4}));
}

TEST_CASE("only the last member of an upgrade keeps its new release when it fails") {
  const auto keeps = [](const char* members, int from, int to) {
    return phases::may_end_upgrade(survey_of(members), {1, Version{from}, {}, {to}});
  };
  CHECK(keeps("3.5.32 3.6.5", 5, 6));
  CHECK_FALSE(keeps("3.5.32 3.5.32", 5, 6));
  CHECK_FALSE(keeps("3.6.5 3.5.32", 6, 5));
}

TEST_CASE("an enabled downgrade stops a join, and is a fault on 3.5") {
  auto survey = survey_of("3.5.16");
  CHECK(phases::check_no_downgrade(survey).empty());
  survey.is_downgrading = true;
  CHECK(phases::describe_downgrade(survey).at(0).severity == Severity::guard);
  survey.members.front().status = etcd::Status{.version = "3.6.5", .downgrade_target = Version{5}};
  CHECK(phases::describe_downgrade(survey).at(0).severity == Severity::warning);
  CHECK(phases::check_no_downgrade(survey).at(0).severity == Severity::guard);
}

TEST_CASE("a learner moves only where every member keeps it a learner") {
  for (const auto* members : {"learner 3.4.40", "learner 3.5.30", "learner 3.6.11", "learner 3.5.31 3.5.16"})
    CHECK_HAS(told(phases::check_can_move(survey_of(members), 1)), "LearnerMove");
  for (const auto* members : {"learner 3.5.31", "learner 3.6.12", "learner 3.7.0", "3.5.16 3.5.16"})
    CHECK(phases::check_can_move(survey_of(members), 1).empty());
}

TEST_CASE("data from the first seconds of a cluster is not taken for etcd 3.0's") {
  CHECK(phases::can_run_data(Version{5, 16}, Version::of_cluster("3.0.0")));
  CHECK_FALSE(phases::can_run_data(Version{5, 16}, Version::of_cluster("3.3.0")));
}

}  // namespace etcdboot::test
