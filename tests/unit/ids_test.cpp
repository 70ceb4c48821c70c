#include "lib/diag/ids.hpp"

#include <set>

#include "lib/diag/shell_command.hpp"
#include "phases/checks/cluster.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {

TEST_CASE("each id has a name of its own, and help that fits a table's cell") {
  std::set<std::string> names;
  for (const auto& each : all_problems()) {
    INFO(std::string(each.name));
    // `--ignore-preflight-errors` compares names in lower case.
    CHECK(names.insert(text::lower(each.name)).second);
    CHECK(name_of(each.id) == std::string(each.name));
    CHECK(!each.help.empty());
    CHECK(each.help.find_first_of("|\n") == std::string_view::npos);
  }
  CHECK(name_of(ProblemId::none).empty());
}

TEST_CASE("the manual's section for an id agrees with its severity") {
  using Section = ProblemInfo::Section;
  for (const auto& each : all_problems()) {
    INFO(std::string(each.name));
    CHECK((each.section == Section::checks) == (each.severity == Severity::check));
    if (each.section == Section::guards) CHECK(each.severity == Severity::guard);
    if (each.section == Section::warnings) CHECK(each.severity == Severity::warning);
  }
}

TEST_CASE("ignoring all checks covers the host's quirks, and nothing that risks the data") {
  CHECK(is_covered_by_all(ProblemId::port));
  CHECK(is_covered_by_all(ProblemId::service_kubelet));
  for (const auto id : {ProblemId::unknown_flag, ProblemId::backups_exist, ProblemId::second_cluster,
                        ProblemId::no_quorum, ProblemId::none})
    CHECK(!is_covered_by_all(id));
}

TEST_CASE("waiting can end an election or another node's work, and no fault that a rollout must report") {
  for (const auto id : {ProblemId::etcd_no_leader, ProblemId::no_quorum, ProblemId::lock_timeout})
    CHECK(can_pass_by_waiting(id));
  for (const auto id : {ProblemId::wiped_member, ProblemId::peer_reachable, ProblemId::needs_outage, ProblemId::none})
    CHECK(!can_pass_by_waiting(id));
}

TEST_CASE("a value in advice stays one word, and is quoted only where a shell needs that") {
  const auto line = [](const std::string& value) { return ShellCommand("useradd --system").with(value).str(); };
  CHECK(line("https://192.0.2.1:2379") == "useradd --system https://192.0.2.1:2379");
  CHECK(line("") == "useradd --system ''");
  CHECK(line("it's") == R"(useradd --system 'it'\''s')");
  for (const std::string value : {"a b", "a|b", "$HOME", "[fd00::1]:2379", "{node.ip}", "~", "=ls", "&&"})
    CHECK(line(value) == "useradd --system '" + value + "'");
}

TEST_CASE("in a sequence of commands, each runs only if the one before has succeeded") {
  CHECK(ShellCommand::eval("etcdboot env").then("etcdctl get").with("a key").str() ==
        R"sh(eval "$(etcdboot env)" && etcdctl get 'a key')sh");
  CHECK(ShellCommand("").empty());
  CHECK(ShellCommand().then("etcdboot apply").str() == "etcdboot apply");
}

TEST_CASE("the advice to join quotes the member's name and the endpoint") {
  const auto advice =
      phases::join_advice(net::parse_urls("https://[fd00::1]:2379"), "n|1", phases::JoinAs::replacement);
  CHECK_HAS(advice, "`etcdboot join '[fd00::1]:2379' --replace`");
  CHECK_HAS(advice, "`etcdboot invite 'n|1' ADDRESS --file F`");
}

}  // namespace etcdboot::test
