#include <fmt/core.h>

#include "lib/cluster/membership.hpp"
#include "lib/etcd/peer.hpp"
#include "phases/join/joining.hpp"

namespace etcdboot::phases {
namespace {

void check_place_is_free(Joining& joining, Checks& checks, const cluster::MemberHealth& seat) {
  const auto& member = seat.member;
  const auto& manifest = joining.plan.manifest;
  const auto fix = [&](const char* other) {
    return fmt::format(
        "{}; if that member is dead, {}", other,
        joining.replaced == 0 ? "pass --replace" : "run `etcdboot member remove " + etcd::to_string(member.id) + "`");
  };
  if (member.name == manifest.name()) {
    checks.fail("MemberName", fmt::format("the name {} is taken by member {}", member.name, etcd::to_string(member.id)),
                fix("choose another with --node-name"));
  } else if (shares_peer_url(member, manifest)) {
    checks.fail("PeerURL",
                fmt::format("the peer URL {} is taken by member {}", text::join(net::to_strings(member.peer_urls), ","),
                            member.label()),
                fix("use another address or port"));
  }
}

void check_member(Joining& joining, Checks& checks, const cluster::MemberHealth& seat) {
  const auto& member = seat.member;
  check_place_is_free(joining, checks, seat);
  if (member.is_learner) {
    checks.fail("StaleLearner",
                fmt::format("the learner {} at {} is left from a join that did not finish, and blocks all others",
                            member.label(), text::join(net::to_strings(member.peer_urls), ",")),
                "run that join again, or remove the learner: on a member, `etcdboot member remove " +
                    etcd::to_string(member.id) + "`");
  } else if (!seat.is_healthy()) {
    checks.fail("ClusterHealth", fmt::format("the voter {} is not healthy: {}", member.label(), seat.fault),
                "bring it back, or remove it: on a member, `etcdboot member remove " + member.label() + "`");
  }
  if (const auto* url = first_where(member.peer_urls, [](const net::Url& each) { return each.is_loopback(); })) {
    checks.fail("LoopbackPeer",
                fmt::format("{} has the peer URL {}, which no other host can reach", member.label(), url->str()),
                "there, run `etcdboot apply --advertise-address ADDRESS`");
  }
}

void refuse_live_replacement(Joining& joining, const cluster::MemberHealth& seat) {
  // A peer URL on this host is answered by this node's own leftovers, if at all.
  const bool is_here = shares_peer_url(seat.member, joining.plan.manifest);
  const auto tls = peer_tls(joining.run, joiner_certificates(joining).bundle, joining.plan.manifest);
  const auto answers = etcd::ask_peers(is_here ? net::Urls() : seat.member.peer_urls, tls);
  const auto is_alive = [&](const etcd::PeerAnswer& answer) {
    return answer.list.cluster_id == joining.survey.cluster_id;
  };
  if (seat.status || first_where(answers, is_alive) != nullptr) {
    throw Error(Exit::preflight, fmt::format("--replace: the member {} is alive", seat.member.label()),
                "have it leave with `etcdboot reset` there, or choose another name and address");
  }
  cluster::check_removal(joining.survey, seat);
}

// With --replace, what this cluster's dead member left on this host is set aside. All else is the user's to move.
void check_leftovers(Joining& joining, Checks& checks, const std::optional<manifest::Manifest>& installed) {
  const auto is_replaceable = [&](const manifest::Manifest& manifest) {
    const auto identity = node::Data(joining.run.files, manifest).identity();
    const bool is_listed = joining.survey.find(identity.member_id) != nullptr && identity.member_id != joining.replaced;
    return joining.run.options.replace && !is_listed &&
           (identity.cluster_id == 0 || identity.cluster_id == joining.survey.cluster_id);
  };
  if (installed && !is_replaceable(*installed)) {
    throw Error(Exit::preflight,
                std::string(manifest::file) + " is there, and its etcd is no working member of this cluster",
                "if it is this cluster's dead or removed member, pass --replace; otherwise `etcdboot reset --local` "
                "sets it aside");
  }
  if (!is_replaceable(joining.plan.manifest)) check_no_data(checks, joining.plan.manifest);
}

}  // namespace

void check_cluster(Joining& joining, Checks& checks) {
  const auto& survey = joining.survey;
  net::Urls peers;
  for (const auto& seat : survey.seats) {
    if (seat.member.id == joining.replaced) {
      refuse_live_replacement(joining, seat);
    } else if (seat.member.id != joining.waiting_learner) {
      check_member(joining, checks, seat);
      if (seat.is_voter()) append(peers, seat.member.peer_urls);
    }
  }
  for (const auto& alarm : survey.alarms)
    checks.fail("ClusterHealth", "the cluster has the alarm " + alarm.name(), "see `etcdboot status` on a member");
  const auto& release = joining.plan.image.release;
  require_live_changes(release);
  if (const auto fault = release ? cluster::version_fault(survey, *release, joining.replaced) : ""; !fault.empty()) {
    checks.fail("VersionSkew", fault, "set etcd.local.imageTag to what the members run, or leave it out");
  }
  check_leftovers(joining, checks, read_installed(joining.run));
  checks.raise();
  check_peers(checks, peers, peer_tls(joining.run, joiner_certificates(joining).bundle, joining.plan.manifest));
}

void preflight_join(Joining& joining) {
  auto& run = joining.run;
  const auto& plan = joining.plan;
  Checks checks(run);
  check_names(checks, plan, joining.survey.peer_urls(joining.replaced));
  if (const auto urls = plan.manifest.peer_urls();
      std::any_of(urls.begin(), urls.end(), [](const net::Url& url) { return url.is_loopback(); })) {
    checks.fail("LoopbackPeer", "this node would advertise a peer URL on loopback, which no other host can reach",
                "pass --advertise-address");
  }
  check_kubelet(checks);
  check_manifests_folder(checks);
  check_ports(checks, plan.manifest, read_installed(run));
  const auto* leader = joining.survey.leader();
  check_disk(checks, plan.manifest, leader != nullptr && leader->status ? leader->status->database_size : 0);
  checks.raise();
  check_certificates(checks, plan.manifest, joiner_certificates(joining).bundle);
  checks.raise();

  // While another node joins or restarts, the cluster looks unwell. Its state is then judged once the lock is ours.
  auto& client = reach_cluster(joining);
  const auto is_unsettled = [](const cluster::MemberHealth& seat) { return !seat.is_healthy() || !seat.is_voter(); };
  if (first_where(joining.survey.seats, is_unsettled) != nullptr && !cluster::lock_holder(client)) plan_joiner(joining);
  try {
    check_cluster(joining, checks);
    checks.raise();
  } catch (const Error& error) {
    const auto holder = error.status() == Exit::preflight ? cluster::lock_holder(client) : std::nullopt;
    if (!holder || run.options.phase == "preflight") throw;
    return run.say("the cluster is busy with " + holder->work + "; it is checked when that is done");
  }
  run.say("all checks passed");
}

}  // namespace etcdboot::phases
