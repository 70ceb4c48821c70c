#include "phases/join/plan.hpp"

#include <fmt/core.h>

#include "lib/config/read.hpp"
#include "lib/flags/table.hpp"
#include "lib/layers/node_layer.hpp"
#include "lib/text/path.hpp"
#include "phases/checks/alarms.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/host.hpp"
#include "phases/checks/loopback.hpp"
#include "phases/checks/room.hpp"
#include "phases/checks/saved_inputs.hpp"
#include "phases/checks/versions.hpp"

namespace etcdboot::phases {
namespace {

bool shares_peer_url(const etcd::Member& listed, const member::Spec& joiner, const net::Names& names) {
  return !names.matching_peers(listed.peer_urls, joiner.peer_urls()).empty();
}

Findings check_other_member(const JoinPlan& plan, const cluster::MemberHealth& health) {
  const auto& member = health.member;
  const auto& joiner = plan.rendered.member();
  const auto id = etcd::to_string(member.id);
  const auto urls = net::comma_list(member.peer_urls);
  Findings findings;
  const auto fail = [&](ProblemId check, const std::string& message, const std::string& fix) {
    findings.push_back({check, Severity::check, member.label(), message, fix});
  };
  const auto if_dead =
      "; if that member is dead, " +
      (plan.partition.replaced == 0 ? "pass --replace" : "run " + member_remove_command(id).in_backticks());
  if (member.name == joiner.name()) {
    fail(ProblemId::member_name, fmt::format("the name {} is taken by member {}", member.name, id),
         "choose another name with --node-name" + if_dead);
  } else if (shares_peer_url(member, joiner, plan.names)) {
    fail(ProblemId::peer_url, fmt::format("the peer URL {} is taken by member {}", urls, member.label()),
         "use another address or port" + if_dead);
  }
  if (member.is_learner) {
    fail(ProblemId::stale_learner,
         fmt::format("the learner {} at {} is left from a join that did not finish, and blocks all others",
                     member.label(), urls),
         "run that join again, or remove the learner: on a member, " + member_remove_command(id).in_backticks());
  } else if (!health.is_healthy()) {
    fail(ProblemId::cluster_health, fmt::format("the voter {} is not healthy: {}", member.label(), health.fault),
         health.may_be_alive()
             ? "it may be alive, so first see `etcdboot status` on that node"
             : "bring it back, or remove it: on a member, " + member_remove_command(member.label()).in_backticks());
  }
  append(findings, check_listed_peer_urls(member));
  return findings;
}

Findings check_replaced(const JoinPlan& plan, const cluster::MemberHealth& health, const Leftovers& leftovers) {
  const auto name = health.member.label();
  // On this host a member that has lost its data answers for a moment at each of its crashes.
  const bool is_here =
      shares_peer_url(health.member, plan.rendered.member(), plan.names) && (!plan.takeover || leftovers.installed);
  const bool runs_here =
      leftovers.installed && leftovers.installed->is_open.is_yes() && leftovers.installed->wal.may_hold_history();
  const bool is_alive = health.status || health.votes() || (health.may_be_alive() && (!is_here || runs_here));
  if (!is_alive) return check_removal(plan.survey, health);
  const bool is_hidden = health.presence == cluster::Presence::hidden;
  return {{ProblemId::member_alive, name,
           "--replace: the member " + name + (is_hidden ? " may be alive: " + health.fault : " is alive"),
           "have it leave with `etcdboot reset` there, or choose another name and address"}};
}

// With --replace, what this cluster's dead member left on this host is set aside. All else is the user's to move.
Findings check_leftovers(const JoinPlan& plan) {
  const auto& leftovers = plan.leftovers;
  const auto& file = leftovers.file;
  const auto is_replaceable = [&](const DataView& data) {
    const auto& identity = data.wal.identity;
    const auto* listed = plan.survey.find(identity.member_id);
    const auto spent = plan.takeover ? plan.takeover->spent : etcd::Identity();
    if (spent.member_id != 0 && spent.member_id == identity.member_id && spent.cluster_id == identity.cluster_id)
      return true;
    // A volume may have been attached since `up` looked.
    const bool is_voter_data =
        data.wal.may_hold_history() && (listed != nullptr ? listed->is_voter() : identity.member_id == 0);
    if (!plan.replaces || (plan.takeover && is_voter_data)) return false;
    return (listed == nullptr || contains(plan.partition.removed, identity.member_id)) &&
           (identity.cluster_id == 0 || identity.cluster_id == plan.survey.cluster_id);
  };
  if (leftovers.installed && !is_replaceable(*leftovers.installed)) {
    return {{ProblemId::member_installed, file, file + " is there, and its etcd is no working member of this cluster",
             "if it is this cluster's dead or removed member, pass --replace; otherwise `etcdboot reset --local` "
             "sets it aside"}};
  }
  return is_replaceable(leftovers.in_the_way) ? Findings() : check_no_data(leftovers.in_the_way);
}

}  // namespace

void add_invite_layer(UserConfig& user, const cluster::Invite& invite, const std::string& file) {
  const Origin origin{file};
  config::Node node;
  node.kind = config::Node::Kind::join;
  node.name = {invite.name, origin};
  node.etcd.advertise_address = {invite.addresses.front(), origin};
  for (auto address = invite.addresses.begin() + 1; address != invite.addresses.end(); ++address)
    node.etcd.server_sans.push_back({*address, origin});
  node.etcd.peer_sans = node.etcd.server_sans;
  // The invite's name and address win over the files, but the files win over the invite's overrides.
  user.parts.insert(user.parts.end() - 1, {"invite", {{}, {node}}});
  user.parts.insert(user.parts.begin(), {"invite's overrides", config::read_saved(invite.overrides, file)});
}

void drop_founding_flags(config::Node& node) {
  const auto describes_founding = [](const std::string& flag) { return flag != "name" && flags::is_founding(flag); };
  std::erase_if(node.etcd.args, [&](const config::Arg& arg) { return describes_founding(arg.name); });
  std::erase_if(node.etcd.envs, [&](const config::Env& env) { return describes_founding(flags::flag_of(env.name)); });
}

std::optional<node::OwnLayer> inherited_layer(const NodeView& node, const UserConfig& user, etcd::Id cluster_id) {
  if (!node.state.layer || node.state.cluster_id != cluster_id) return std::nullopt;
  auto layer = *node.state.layer;
  layers::make_room(layer, user);
  bool has_lost_address = false;
  layers::edit_sources(layer, [&](const std::string& /*name*/, config::Documents& documents) {
    for (auto& each : documents.nodes) {
      drop_founding_flags(each);
      for (const auto& field : {each.etcd.advertise_address, each.api_address, each.node_ip}) {
        const auto address = net::Ip::parse(field.value);
        has_lost_address = has_lost_address || (address && !node.facts.has(*address));
      }
    }
  });
  if (has_lost_address || names_an_address(user.inputs())) forget_address(layer);
  return layer;
}

render::Inputs joiner_inputs(const node::State& state, const UserConfig& user) {
  auto inputs = layers::inputs_of(state);
  user.add_to(inputs);
  inputs.membership.stage = flags::Stage::join;
  inputs.begins_as_learner = true;
  return inputs;
}

net::Urls MemberPartition::other_urls() const {
  net::Urls urls;
  for (const auto& peer : others) append(urls, peer.urls);
  return urls;
}

MemberPartition sort_members(const JoinPlan& plan, const member::Spec& draft) {
  const auto& names = plan.names;
  const auto given_up = plan.takeover.value_or(SlotTakeover()).given_up;
  MemberPartition partition;
  for (const auto& health : plan.survey.members) {
    const auto& member = health.member;
    if (member.is_learner && !member.has_started() && names.same_peers(member.peer_urls, draft.peer_urls()).is_yes()) {
      partition.waiting_learner = member.id;
    } else if (plan.replaces && partition.replaced == 0 &&
               (member.name == draft.name() || shares_peer_url(member, draft, names))) {
      partition.removed.push_back(partition.replaced = member.id);
    } else if (contains(given_up, member.id) && !health.may_be_alive()) {
      partition.removed.push_back(member.id);
    } else {
      partition.others.push_back({member.label(), member.peer_urls});
    }
  }
  return partition;
}

net::Urls peer_urls_to_list(const JoinPlan& plan, const pki::Bundle& certificates) {
  if (const auto* learner = plan.survey.find(plan.partition.waiting_learner)) return learner->member.peer_urls;
  const auto& targets = plan.own_targets;
  const auto advertised = plan.rendered.member().peer_urls();
  const bool fits = plan.names.same_peers(targets, advertised).is_yes();
  return fits && certs::can_have_hosts(certificates, targets) ? targets : advertised;
}

bool srv_fits(const net::SrvAnswer& records, const member::Spec& draft, const MemberPartition& partition,
              const net::Names& names) {
  auto members = draft.peer_urls();
  for (const auto& peer : partition.others) {
    if (peer.name != draft.name()) append(members, peer.urls);
  }
  return !records.targets.empty() && names.same_peers(records.targets, members).is_yes();
}

Findings check_join(const JoinPlan& plan) {
  const auto& survey = plan.survey;
  Findings findings;
  for (const auto& health : survey.members) {
    if (contains(plan.partition.removed, health.member.id)) {
      append(findings, check_replaced(plan, health, plan.leftovers));
    } else if (health.member.id != plan.partition.waiting_learner) {
      append(findings, check_other_member(plan, health));
    }
  }
  append(findings, check_alarms_end(survey, plan.partition.replaced));
  const auto& release = plan.rendered.image.release;
  append(findings, check_live_changes(release));
  const auto own = plan.partition.replaced != 0 ? plan.partition.replaced : plan.partition.waiting_learner;
  append(findings, check_no_downgrade(survey));
  if (release && !survey.is_downgrading) {
    append(findings, check_newcomer(survey, *release, own,
                                    "set " + render::version_field(plan.rendered.image) + " to what the members run" +
                                        (plan.rendered.member().runs_host_binary() ? "" : ", or leave it out")));
  }
  append(findings, check_quota(plan.rendered.member(), database_to_copy(survey)));
  append(findings, check_leftovers(plan));
  return findings;
}

net::Urls voters_to_reach(const JoinPlan& plan) {
  net::Urls urls;
  for (const auto& health : plan.survey.members) {
    if (health.votes() && health.member.id != plan.partition.replaced) append(urls, health.member.peer_urls);
  }
  return urls;
}

}  // namespace etcdboot::phases
