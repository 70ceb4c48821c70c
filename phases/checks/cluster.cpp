#include "phases/checks/cluster.hpp"

#include <fmt/core.h>

#include "phases/checks/versions.hpp"

namespace etcdboot::phases {

Findings check_quorum(const cluster::Survey& survey, const std::string& otherwise) {
  if (survey.is_confirmed()) return {};
  if (survey.quorum.is_no()) {
    return {{ProblemId::no_quorum, "cluster", "the cluster has no quorum: " + survey.faults(),
             "bring members back; " + otherwise + "if they are lost for good, run `etcdboot recover` on a survivor"}};
  }
  const auto message = survey.quorum.is_yes()
                           ? "the cluster has quorum, and none of its members serves this node: " + survey.faults()
                           : "cannot tell whether the cluster has quorum: " + survey.quorum.cause();
  const auto fix = survey.failure ? survey.failure->problems().front().fix : "";
  return {{ProblemId::quorum_unknown, "cluster", message,
           otherwise +
               (fix.empty() ? "check that the members run, and that their client ports are open to this node" : fix)}};
}

Findings check_changeable(const cluster::Survey& survey) {
  auto findings = check_quorum(survey);
  append(findings, check_live_changes(survey.version()));
  return findings;
}

bool answers_to(const etcd::Member& member, const std::string& name_or_id) {
  return text::parse_unsigned(name_or_id, 16) == member.id ||
         (!member.name.empty() && text::lower(member.name) == text::lower(name_or_id));
}

const cluster::MemberHealth& find_member(const cluster::Survey& survey, const std::string& name_or_id) {
  std::vector<const cluster::MemberHealth*> matches;
  Strings known;
  for (const auto& health : survey.members) {
    const auto& member = health.member;
    if (text::parse_unsigned(name_or_id, 16) == member.id) return health;
    if (answers_to(member, name_or_id)) matches.push_back(&health);
    known.push_back(
        fmt::format("{} ({})", member.name.empty() ? "unstarted" : member.name, etcd::to_string(member.id)));
  }
  if (matches.size() == 1) return *matches.front();
  throw Error(
      Exit::failed, ProblemId::no_such_member,
      fmt::format("{} member has the name or id {}", matches.empty() ? "no" : "more than one", text::quote(name_or_id)),
      "name one of " + text::join(known, ", "));
}

Findings check_removal(const cluster::Survey& survey, const cluster::MemberHealth& health) {
  const auto id = health.member.id;
  const auto name = health.member.label();
  if (!health.is_voter()) return {};
  if (survey.voters(id) == 0) {
    return {{ProblemId::last_voter, name, name + " is the last voter, and holds the cluster's only copy of its state",
             "to shut the cluster down for good, run `etcdboot reset --local` on that node"}};
  }
  // The removal must also be sent to one of the other voters, and confirmed by it.
  if (survey.voting(id) >= cluster::Survey::majority(survey.voters(id)) && !survey.endpoints(id).empty()) return {};
  return {{ProblemId::breaks_quorum, name,
           fmt::format("removing {} would break quorum: of the {} voters left, only {} would be healthy; down: {}",
                       name, survey.voters(id), survey.endpoints(id).size(), survey.faults(id)),
           "bring those members back, or remove them first"}};
}

Findings check_restart(const cluster::Survey& survey, etcd::Id member) {
  // Of two voters the other must be healthy too, or the restarted member would find no quorum.
  const int needed = std::min(cluster::Survey::majority(survey.voters()), survey.voters(member));
  if (survey.voting(member) >= needed) return {};
  return {{ProblemId::breaks_quorum, etcd::to_string(member),
           "restarting this member would break quorum, as these are down: " + survey.faults(member),
           "bring them back or remove them first"}};
}

ShellCommand member_remove_command(const std::string& name_or_id) {
  return ShellCommand("etcdboot member remove").with(name_or_id);
}

std::string join_advice(const net::Urls& endpoints, const std::string& name, JoinAs role) {
  const auto endpoint = endpoints.empty() ? "ENDPOINT" : endpoints.front().host_port();
  auto join = ShellCommand("etcdboot join").with(endpoint);
  if (role == JoinAs::replacement) join = join.with("--replace");
  const auto invite = ShellCommand("etcdboot invite").with(name).with("ADDRESS").with("--file").with("F");
  return fmt::format("join the cluster instead: {}; without the CA here, run {} on a member and join with --invite F",
                     join.in_backticks(), invite.in_backticks());
}

Finding wiped_member(const NodeView& node, const std::string& danger) {
  const auto name = node.member ? node.member->name() : "NAME";
  return {
      ProblemId::wiped_member, name, "this node has been a member of a cluster, and its data is gone; " + danger,
      join_advice(node.state.endpoints, name, JoinAs::replacement) +
          ". If no member is left, use `etcdboot snapshot restore FILE`, or `etcdboot reset --local` to start empty"};
}

}  // namespace etcdboot::phases
