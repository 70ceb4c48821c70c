// `status` and `member list`.
#include <fmt/core.h>

#include "phases/commands.hpp"
#include "phases/common/local.hpp"

namespace etcdboot::phases {
namespace {

using doc::Value;

Value describe_member(const etcd::Member& member) {
  return Value::map({{"id", etcd::to_string(member.id)},
                     {"name", member.name},
                     {"role", member.is_learner ? "learner" : "voter"},
                     {"started", member.has_started()},
                     {"peerURLs", net::to_strings(member.peer_urls)},
                     {"clientURLs", net::to_strings(member.client_urls)}});
}

Value describe_seat(const cluster::Survey& survey, const cluster::MemberHealth& seat) {
  auto item = describe_member(seat.member);
  item.slot("leader") = seat.is_leader();
  item.slot("healthy") = seat.is_healthy();
  if (!seat.is_healthy()) item.slot("fault") = seat.fault;
  item.slot("alarms") = Value::list();
  for (const auto& alarm : survey.alarms) {
    if (alarm.member_id == seat.member.id) item.slot("alarms").push(alarm.name());
  }
  if (!seat.status) return item;
  const auto& status = *seat.status;
  item.slot("version") = status.version;
  item.slot("databaseBytes") = status.database_size;
  item.slot("databaseBytesInUse") = status.database_in_use;
  const auto* leader = survey.leader();
  const auto reached = status.applied_index != 0 ? status.applied_index : status.committed_index;
  if (leader != nullptr && leader->status)
    item.slot("lag") = leader->status->committed_index - std::min(reached, leader->status->committed_index);
  return item;
}

Strings find_problems(const cluster::Survey& survey) {
  Strings problems;
  if (!survey.has_quorum)
    problems.emplace_back(
        "there is no quorum; if the missing members are lost for good, run `etcdboot recover` on a survivor");
  for (const auto& seat : survey.seats) {
    if (seat.is_healthy()) continue;
    const auto advice =
        seat.is_voter() ? ""
                        : "; if its join is dead, run `etcdboot member remove " + etcd::to_string(seat.member.id) + "`";
    problems.push_back(fmt::format("{} is not healthy: {}{}", seat.member.label(), seat.fault, advice));
  }
  for (const auto& alarm : survey.alarms) {
    add_once(problems, "the alarm " + alarm.name() +
                           (alarm.type == etcd::Alarm::no_space ? " blocks all writes; run `etcdboot defrag`"
                                                                : " is raised; replace that member"));
  }
  return problems;
}

Strings find_warnings(const Run& run, const Local& local, const cluster::Survey& survey) {
  Strings warnings;
  if (local.installed && !local.installed->is_sealed() && survey.seats.size() > 1) {
    warnings.emplace_back(
        "this member is not sealed: on an empty disk it would found a second cluster; run `etcdboot init phase seal`");
  }
  if (const auto journal = node::load_journal(run.files))
    warnings.push_back("`etcdboot " + journal->command + "` is running on this node, or did not finish");
  if (local.identity.member_id != 0 && run.options.endpoints.empty() &&
      survey.find(local.identity.member_id) == nullptr) {
    warnings.emplace_back("this node's member has been removed from the cluster; run `etcdboot reset --local`");
  }
  for (const auto& each : pki::roles) {
    const auto certificate = pki::Certificate::parse(local.certificates[each.role].certificate);
    if (!certificate || certificate->not_after - std::time(nullptr) > 30 * 24h / 1s) continue;
    warnings.push_back(fmt::format("the certificate {} ends on {}; see `etcdboot certs check-expiration`", each.name,
                                   text::format_time(certificate->not_after)));
  }
  return warnings;
}

}  // namespace

Report status(Run& run) {
  const auto local = inspect_node(run);
  auto client = client_for(run, local);
  cluster::Survey survey;
  Strings problems;
  try {
    survey = survey_from(run, local, client);
    problems = find_problems(survey);
  } catch (const etcd::Failure& failure) {
    problems = {failure.what()};
  }
  const auto warnings = find_warnings(run, local, survey);
  for (const auto& warning : warnings) run.warn(warning);
  auto members = Value::list();
  for (const auto& seat : survey.seats) members.push(describe_seat(survey, seat));
  return {Value::map({{"clusterId", etcd::to_string(survey.cluster_id)},
                      {"healthy", problems.empty()},
                      {"quorum", survey.has_quorum},
                      {"voters", survey.voters()},
                      {"healthyVoters", survey.healthy_voters()},
                      {"failuresTolerated", survey.spare_voters()},
                      {"members", members},
                      {"problems", problems},
                      {"warnings", warnings}}),
          problems.empty() ? Exit::ok : Exit::failed};
}

Report list_members(Run& run) {
  const auto local = inspect_node(run);
  auto client = client_for(run, local);
  const auto survey = survey_from(run, local, client);
  if (std::none_of(survey.seats.begin(), survey.seats.end(),
                   [](const cluster::MemberHealth& seat) { return seat.status.has_value(); })) {
    throw Error("no member answers: " + survey.faults(), "see `etcdboot status`");
  }
  if (!survey.has_quorum) run.warn("there is no quorum, so this is the list as one member last heard it");
  auto members = Value::list();
  for (const auto& seat : survey.seats) members.push(describe_member(seat.member));
  return {Value::map({{"clusterId", etcd::to_string(survey.cluster_id)}, {"members", members}})};
}

}  // namespace etcdboot::phases
