#include "phases/checks/founders.hpp"

#include <fmt/core.h>

#include "lib/pki/store.hpp"
#include "phases/checks/cluster.hpp"

namespace etcdboot::phases {
namespace {

Findings check_srv_records(const member::Spec& member, const net::SrvAnswer& records, const net::Urls& own) {
  const auto domain = member.settings().get("discovery-srv");
  const auto advertised = member.settings().get("initial-advertise-peer-urls");
  const auto fail = [&](const std::string& message, const char* fix, Severity severity = Severity::check) {
    return Findings{{ProblemId::discovery_srv, severity, domain, "discovery-srv: " + message, fix}};
  };
  if (domain.empty()) return {};
  // With no list of founders there can be no roll call.
  if (!records.fault.empty()) {
    return fail("the look-up of the SRV records under " + domain + " failed: " + records.fault,
                "check that this host's DNS server answers, then run the command again", Severity::guard);
  }
  if (records.targets.empty())
    return fail("DNS has no SRV record _etcd-server-ssl._tcp." + domain, "publish one record for each founder");
  if (own.size() != 1) {
    return fail(fmt::format("{} of the targets {} lead to this node's {}, and exactly one must", own.size(),
                            text::join(net::to_strings(records.targets), ", "), advertised),
                "correct the records, or this node's address and peer port");
  }
  if (text::has(advertised, own.front().scheme + "://")) return {};
  return fail("the record gives " + own.front().str() + ", and this node advertises " + advertised,
              "use _etcd-server-ssl for https peers, and _etcd-server for http");
}

}  // namespace

flags::Membership membership_so_far(const node::State& state, const std::optional<member::Spec>& installed,
                                    const std::optional<member::Spec>& saved) {
  const auto& member = installed ? installed : saved;
  if (installed ? installed->may_found() : state.member_id == 0) return {};
  flags::Membership membership{state.joined_by.empty() ? flags::Stage::seal : flags::Stage::member};
  membership.is_sealed = !member || member->is_sealed();
  if (!member) return membership;
  membership.srv_fits = !membership.is_sealed || member->settings().has("discovery-srv");
  membership.peers = member->peers();
  membership.listed_for = member->peer_urls();
  if (membership.stage == flags::Stage::member) membership.name = member->name();
  return membership;
}

Founders find_founders(const member::Spec& member, const net::SrvAnswer& records, const net::Names& names) {
  Founders founders{records.targets, {}, names.matching_peers(records.targets, member.peer_urls())};
  founders.findings = check_srv_records(member, records, founders.own_targets);
  for (const auto& peer : member.peers()) append(founders.all, peer.urls);
  const auto own = names.matching_peers(founders.all, own_peer_urls(member));
  for (const auto& url : founders.all) {
    if (!contains(own, url)) founders.others.push_back(url);
  }
  if (founders.all.empty() && !member.uses_discovery_service()) founders.all = member.peer_urls();
  return founders;
}

Findings check_not_wiped(const NodeView& node) {
  const bool was_member = node.state.member_id != 0 || (node.installed && !node.installed->may_found());
  if (!was_member || node.data.wal.may_hold_history()) return {};
  return {wiped_member(node, "founding again would make a second, empty cluster")};
}

Findings check_sealed(const member::Spec& member) {
  if (member.is_sealed()) return {};
  const std::string danger =
      member.may_found() ? "found a second cluster" : "vote without its log, which can lose writes";
  const ShellCommand command = member.may_found() ? "etcdboot init phase seal" : "etcdboot apply";
  return {{ProblemId::unsealed, member.name(), "this member is not sealed: on an empty disk it would " + danger,
           "run " + command.in_backticks(), command}};
}

Findings check_shared_ca(const render::Plan& plan, const Founders& founders) {
  const auto ca = pki::certificate_path(plan.needs.directory, pki::Role::ca);
  if (founders.others.empty() || plan.member().host_path_of("peer-trusted-ca-file") != ca) return {};
  return {{ProblemId::shared_ca, ca, "several founders need one CA, and " + ca + " is not there",
           "make it once with `etcdboot init phase certs etcd-ca`, and copy ca.crt and ca.key to every founder. "
           "If the cluster exists already, " +
               join_advice({}, plan.machine.name, JoinAs::replacement)}};
}

Findings check_not_formed(const render::Plan& plan, const Founders& founders,
                          const std::vector<etcd::PeerAnswer>& answers) {
  // A founder that was found by SRV is listed under its target's name.
  auto own_urls = own_peer_urls(plan.member());
  append(own_urls, founders.own_targets);
  const auto is_own = [&](const net::Url& listed) { return contains(own_urls, listed); };
  for (const auto& answer : answers) {
    const auto url = answer.url.str();
    if (answer.is_refusal) {
      return {
          {ProblemId::cluster_exists, url,
           fmt::format("etcd may run at {}, and cannot be asked whether its cluster has formed: {}", url, answer.fault),
           "all founders need the same CA, and clocks that agree"}};
    }
    const auto* self = first_where(answer.list.members, [&](const etcd::Member& member) {
      return std::any_of(member.peer_urls.begin(), member.peer_urls.end(), is_own) ||
             member.name == plan.member().name();
    });
    if (answer.list.members.empty() || (self != nullptr && !self->has_started() && !self->is_learner)) continue;
    net::Urls endpoints;
    for (const auto& member : answer.list.members) {
      if (&member != self) append(endpoints, member.client_urls);
    }
    return {{self != nullptr && self->has_started() ? ProblemId::wiped_member : ProblemId::cluster_exists, url,
             fmt::format("{} belongs to a cluster {}, so founding here would make a second cluster", url,
                         self == nullptr ? "that does not list this node" : "in which this node has started before"),
             join_advice(endpoints, plan.machine.name, self != nullptr ? JoinAs::replacement : JoinAs::new_member)}};
  }
  return {};
}

bool is_listed_as_started(const net::Url& founder, const std::vector<etcd::PeerAnswer>& answers) {
  const auto has_started = [&](const etcd::Member& member) {
    return member.has_started() && contains(member.peer_urls, founder);
  };
  return std::any_of(answers.begin(), answers.end(), [&](const etcd::PeerAnswer& answer) {
    return first_where(answer.list.members, has_started) != nullptr;
  });
}

Findings check_founders(const net::Urls& members, const net::Urls& expected, const net::Names& names) {
  if (!names.same_peers(members, expected).is_no()) return {};
  return {
      {ProblemId::wrong_founders, "cluster",
       fmt::format("the cluster has formed with the members {}, and not with the founders {}",
                   text::join(net::to_strings(members), ", "), text::join(net::to_strings(expected), ", ")),
       "if members have been added, removed or moved since it formed, pass --ignore-preflight-errors=WrongFounders. "
       "If not, make sure that every founder sees the same config and DNS; then run `etcdboot reset --local --keep-ca` "
       "and init again"}};
}

bool renders_member(const supervisor::Format& format, const member::Spec& rendered, const member::Spec& installed) {
  if (rendered.text().empty() || rendered.text() == installed.text()) return !rendered.text().empty();
  return format.runs_alike(sealed(format, installed), sealed(format, rendered));
}

bool is_founded(const NodeView& node, const member::Spec& rendered, const Strings& phases) {
  if (!node.member || node.journal || !node.data.wal.may_hold_history()) return false;
  const bool is_half_founded = node.member->may_found() && node.member->text() == rendered.text();
  return !is_half_founded || (node.state.member_id != 0 && !contains(phases, "seal"));
}

member::Spec sealed(const supervisor::Format& format, const member::Spec& member) {
  return member.is_sealed() ? member : format.with_flags(member, member.seal());
}

}  // namespace etcdboot::phases
