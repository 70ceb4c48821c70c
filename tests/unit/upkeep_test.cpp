#include "lib/unit/environment.hpp"
#include "phases/checks/clock.hpp"
#include "phases/defrag/plan.hpp"
#include "phases/maintain/plan_compaction.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {

TEST_CASE("a file of variables is read as systemd or a shell would") {
  const auto read = unit::read_environment(
      "# note\n; note\n\n  A = two words  \nexport B='it''s $x' C=\"a\\\"b\\n\" # note\nD=#1 # note\nE=one\\\nline\n"
      "export A\nF=\"two\nlines\"\nG=it's\nH=$kept\nexport PATH=$PATH:/opt\njunk\nI=\"open\nJ=last");
  const unit::Variables wanted{{"A", "two words"},  {"B", "its $x"}, {"C", "a\"b\\n"}, {"D", "#1"},  {"E", "oneline"},
                               {"F", "two\nlines"}, {"G", "it's"},   {"H", "$kept"},   {"J", "last"}};
  CHECK(read.variables == wanted);
  CHECK(read.bad_lines == std::vector{14, 15, 16});
  CHECK(unit::read_environment(unit::write_environment(wanted)).variables == wanted);
}

TEST_CASE("a clock counts as wrong unless most members agree with it") {
  const auto is_trusted = [](const std::vector<Duration>& others) {
    std::vector<etcd::ClockReading> clocks;
    for (const auto ahead : others) clocks.push_back({"other", ahead});
    return phases::check_clock_agrees(clocks).empty();
  };
  CHECK((is_trusted({}) && is_trusted({4min}) && is_trusted({0s, 9h})));
  CHECK_FALSE((is_trusted({5min}) || is_trusted({-5min, -5min}) || is_trusted({0s, 9h, 9h})));
}

TEST_CASE("over days of passes, history is dropped at 8 hours and the marks stay few") {
  phases::HistoryView view{.quota = 1000};
  for (std::time_t minute = 1; minute < 3000; ++minute) {
    view.now = some_day + 60 * minute;
    view.status.revision = static_cast<std::uint64_t>(minute);
    view.note.compacted = std::max(view.note.compacted, phases::plan_compaction(view).revision);
    phases::add_mark(view.note, view.status.revision, some_day + 60 * minute);
    const auto age = view.status.revision - view.note.compacted;
    REQUIRE((view.note.marks.size() < 100 && age <= 8 * 60 + 30 && (view.note.compacted == 0 || age >= 8UL * 60)));
  }
  view.now.reset();
  view.note.compacted = 0;
  CHECK(phases::plan_compaction(view).revision == 0);
}

TEST_CASE("near the quota half of the history goes, and all of it if the database grows fast") {
  const auto dropped = [](std::uint64_t before, std::uint64_t now) {
    return phases::plan_compaction({.status = {.revision = 300, .database_in_use = now},
                                    .quota = 1000,
                                    .note = {.in_use = before, .compacted = 100}})
        .revision;
  };
  CHECK((dropped(0, 600) == 0 && dropped(590, 600) == 0 && dropped(690, 700) == 200 && dropped(100, 500) == 300));
}

TEST_CASE("a timer pauses one or two voters only to keep writes going") {
  const auto steps = [](const std::string& members, std::uint64_t size, std::uint64_t free) {
    auto survey = survey_of(members);
    survey.members[0].status = etcd::Status{.database_size = size, .database_in_use = 100'000'000};
    const auto plan = phases::plan_timed_defrag(survey, {1, 1'000'000'000, free, {}, some_day});
    return plan.findings.empty() ? text::join(plan.changes(), ", ") : "refused";
  };
  CHECK(steps("3.5.16 3.5.16 3.5.16", 300'000'000, 200'000'000) == "defragment cp1");
  CHECK(steps("3.5.16 3.5.16 3.5.16", 300'000'000, 150'000'000) == "refused");
  CHECK(steps("3.5.16 3.5.16", 300'000'000, 200'000'000).empty());
  CHECK(steps("3.5.16", 950'000'000, 200'000'000) == "defragment cp1");
}

}  // namespace etcdboot::test
