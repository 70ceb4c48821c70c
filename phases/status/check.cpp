#include "phases/status/check.hpp"

#include <fmt/core.h>

#include "lib/certs/renewal.hpp"
#include "lib/etcd/log.hpp"
#include "lib/pki/validity.hpp"
#include "phases/checks/alarms.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/founders.hpp"

namespace etcdboot::phases {
namespace {

Finding describe_stopped_member(const NodeView& node, const cluster::Survey& survey, const std::string& exit_message) {
  if (node.is_stopped()) return {ProblemId::member_down, node.member->name(), is_stopped_by_hand};
  const auto* repair = survey.quorum.is_yes()
                           ? replacing_join
                           : "`etcdboot snapshot restore FILE`, unless other members still have theirs";
  return {
      ProblemId::member_down, node.member->name(),
      "this node's etcd is not running" + (exit_message.empty() ? "" : "; it last said: " + exit_message),
      etcd::says_removed(exit_message)
          ? "run `etcdboot reset --local`, and join again"
          : fmt::format("`etcdboot apply` starts it, as does `etcdboot up`; if its data is damaged, use {}", repair)};
}

// A name may lead anywhere, so only addresses show a move.
bool has_moved(const member::Spec& member, const etcd::Member& listed) {
  auto urls = member.peer_urls();
  append(urls, listed.peer_urls);
  return std::all_of(urls.begin(), urls.end(), [](const net::Url& url) { return url.ip().has_value(); }) &&
         !net::same_urls(member.peer_urls(), listed.peer_urls);
}

std::string advice_for(const cluster::MemberHealth& health, const cluster::Survey& survey) {
  if (auto advice = advice_for_known_cause(health, survey); !advice.empty()) return advice;
  auto look = "run `etcdboot doctor` on " + health.member.name_or_host();
  if (!survey.is_confirmed() || health.votes()) return look;
  return look + "; if its data is lost for good, run " + member_remove_command(health.member.id).in_backticks();
}

}  // namespace

std::string advice_for_known_cause(const cluster::MemberHealth& health, const cluster::Survey& survey) {
  const auto remove = "run " + member_remove_command(health.member.id).in_backticks();
  if (health.is_unroutable()) {
    return "this host has no route to that member; see `ip link` and `ip route` here" +
           (survey.is_confirmed() ? "; if it is lost for good, " + remove : "");
  }
  if (!health.is_voter()) return "if its join is dead, " + remove;
  if (!health.member.has_started() && !health.may_be_alive())
    return "if it is a founder, run `etcdboot init` or `etcdboot up` on its node";
  if (!health.has_certificate_fault) return "";
  return "if a certificate has expired, there or here, run `etcdboot certs renew` on that node";
}

Findings find_problems(const NodeView& node, const cluster::Survey& survey, const std::string& exit_message) {
  Findings problems;
  if (survey.quorum.is_no()) {
    const std::string first =
        survey.is_cut_off() ? "repair this host's network first, as the others may have quorum without it; only " : "";
    problems.push_back({ProblemId::no_quorum, "cluster", "there is no quorum",
                        first + "if the missing members are lost for good, run `etcdboot recover` on a survivor"});
  } else {
    problems = check_quorum(survey);
  }
  const bool has_list = !survey.is_guessed();
  for (const auto& health : has_list ? survey.members : std::vector<cluster::MemberHealth>()) {
    if (health.is_healthy()) continue;
    const auto name = health.member.label();
    problems.push_back(
        {ProblemId::member_health, name, name + " is not healthy: " + health.fault, advice_for(health, survey)});
  }
  for (const auto& alarm : survey.alarms) add_once(problems, describe_alarm(alarm, survey));
  const auto* own = survey.find(node.identity.member_id);
  const bool is_missed = own != nullptr ? !own->is_healthy() : !survey.is_confirmed();
  if (!node.member || !is_missed) return problems;
  if (node.is_wiped()) {
    problems.push_back(wiped_member(node, "it cannot serve"));
  } else if (node.data.is_open.is_no()) {
    problems.push_back(describe_stopped_member(node, survey, exit_message));
  } else if (own != nullptr && survey.is_confirmed() && has_moved(*node.member, own->member)) {
    problems.push_back({ProblemId::member_down, node.member->name(),
                        "this node's member runs at " + net::comma_list(node.member->peer_urls()) +
                            ", and the cluster lists it at " + net::comma_list(own->member.peer_urls),
                        "run `etcdboot apply`; or `etcdboot up`, which changes nothing else"});
  }
  return problems;
}

Finding describe_unfinished(const node::Journal& journal) {
  const auto command = node::command_of(journal);
  return {ProblemId::unfinished, Severity::warning, command,
          "`etcdboot " + command + "` is running on this node, or did not finish"};
}

Findings check_same_version(const cluster::Survey& survey, const SharedView& shared) {
  std::map<std::string, Strings> nodes;
  for (const auto& health : survey.members) {
    if (const auto* report = shared.report_of(health.member.id))
      nodes[report->version].push_back(health.member.label());
  }
  if (nodes.size() < 2) return {};
  Strings mix;
  for (const auto& [version, names] : nodes) mix.push_back(version + " on " + text::join(names, ", "));
  return {{ProblemId::mixed_versions, "cluster",
           "the nodes report different versions of etcdboot: " + text::join(mix, "; "),
           "install the newest version on each node, and run `etcdboot apply` there"}};
}

Findings find_warnings(const NodeView& node, const cluster::Survey& survey, const ClusterTarget& target) {
  Findings warnings;
  const auto warn = [&](ProblemId id, const std::string& subject, const std::string& message, const std::string& fix) {
    warnings.push_back({id, Severity::warning, subject, message, fix});
  };
  for (const auto& damage : node.damage) warn(ProblemId::damaged_file, node::state_dir, damage, "");
  if (node.installed && survey.members.size() > 1 && node.unfinished<node::JoinRecord>() == nullptr)
    append(warnings, check_sealed(*node.installed));
  if (node.journal) warnings.push_back(describe_unfinished(*node.journal));
  const bool is_told = target.endpoints.empty() && survey.is_confirmed() && node.identity.member_id != 0;
  const auto* own = survey.find(node.identity.member_id);
  if (is_told && own != nullptr && !own->is_voter() && !node.journal) {
    warn(ProblemId::learner, own->member.label(), "this node's member is a learner, and no join is here to promote it",
         "if its join is dead, run `etcdboot reset`, and join again");
  }
  if (is_told && own == nullptr) {
    warn(ProblemId::not_a_member, etcd::to_string(node.identity.member_id),
         "this node's member has been removed from the cluster", "run `etcdboot reset --local`");
  }
  for (const auto& each : pki::roles) {
    const auto validity = pki::validity_of(node.certificates, each.role);
    if (!validity || validity->expires - node.now > 30 * 24h / 1s) continue;
    warn(ProblemId::certificate_ends, each.name,
         fmt::format("the certificate {} expires on {}{}", each.name, text::format_time(validity->expires),
                     validity->expiring_ca.empty() ? "" : ", with the CA " + text::quote(validity->expiring_ca)),
         "see `etcdboot certs check-expiration`");
    if (validity->expiring_ca.empty() && certs::can_renew_alike(node.certificates, each.role))
      warnings.back().command = "etcdboot certs renew";
  }
  return warnings;
}

}  // namespace etcdboot::phases
