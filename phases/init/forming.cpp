// The phases of init that speak to etcd. They act on the manifest that is installed, so each also runs alone.
#include <fmt/core.h>

#include "lib/cluster/stored_config.hpp"
#include "lib/config/write.hpp"
#include "lib/flags/flatten.hpp"
#include "lib/net/dns.hpp"
#include "phases/common/checks.hpp"
#include "phases/common/layer.hpp"
#include "phases/init/founding.hpp"

namespace etcdboot::phases {
namespace {

using manifest::Manifest;

// The member's pod. Unless this run wrote it, the manifest stays as it is.
Pod& watch_pod(Founding& founding, const Manifest& installed) {
  if (founding.pod) return *founding.pod;
  auto& pod = founding.pod.emplace(founding.run);
  pod.start(installed);
  return pod;
}

const Manifest& require_installed(const Local& local) {
  if (local.installed) return *local.installed;
  throw Error(Exit::preflight, std::string(manifest::file) + " is not there",
              "run `etcdboot init phase etcd local` first");
}

// Only config that renders the running member may pass for its layer.
bool renders_installed(const Founding& founding, const Manifest& installed) {
  if (founding.plan.manifest.text().empty()) return false;
  const auto unsealed = [](const Manifest& manifest) {
    return manifest.with_flags({{"initial-cluster-state", ""},
                                {"initial-cluster", ""},
                                {"discovery", ""},
                                {"discovery-endpoints", ""},
                                {"discovery-token", ""}});
  };
  return unsealed(installed).runs_as(unsealed(founding.plan.manifest));
}

void remember_inputs(Founding& founding, node::State& state, const Manifest& installed) {
  state.manifest = installed.text();
  if (!renders_installed(founding, installed) || !state.joined_by.empty()) return;
  if (state.layer) make_room(*state.layer, founding.given);
  remember(state, founding.given);
  if (state.layer) state.layer->allow_unknown_flags = founding.run.ignores("UnknownFlag");
}

cluster::Survey await_all_members(const Run& run, etcd::Client& client,
                                  bool (*is_ready)(const cluster::MemberHealth&)) {
  cluster::Survey survey;
  run.await([&]() -> std::optional<Pending> {
    try {
      survey = cluster::take_survey(client);
    } catch (const etcd::Failure& failure) {
      if (!failure.is_passing()) throw;
      return Pending{"the cluster to answer", 0, 0, failure.what()};
    }
    Strings late;
    for (const auto& seat : survey.seats) {
      if (seat.is_voter() && !is_ready(seat))
        late.push_back(seat.member.has_started() ? seat.member.name
                                                 : text::join(net::to_strings(seat.member.peer_urls), ","));
    }
    if (late.empty()) return std::nullopt;
    pause_for(200ms);
    return Pending{"the other founders: " + text::join(late, ", "), 1, survey.seats.size() - late.size(),
                   survey.faults(), "run `etcdboot init` there; then run it here again, and it goes on"};
  });
  return survey;
}

Manifest sealed(const Manifest& installed, const cluster::Survey& survey) {
  const auto& settings = installed.settings();
  if (!settings.has("discovery") && !settings.has("discovery-endpoints"))
    return installed.with_flags({{"initial-cluster-state", "existing"}});
  std::vector<flags::Peer> peers;
  for (const auto& seat : survey.seats) peers.push_back({seat.member.label(), seat.member.peer_urls});
  return installed.with_flags({{"initial-cluster-state", "existing"},
                               {"initial-cluster", flags::peers_to_string(peers)},
                               {"discovery", ""},
                               {"discovery-endpoints", ""},
                               {"discovery-token", ""}});
}

void finish_seal(Founding& founding, Pod& pod, const Manifest& manifest) {
  auto& run = founding.run;
  auto local = inspect_node(run);
  pod.await_healthy(client_tls(run, local.certificates, manifest));
  auto state = node::load_state(run.files);
  state.manifest = manifest.text();
  node::save_state(run.files, state);
  node::clear_journal(run.files);
  founding.journal.reset();
  run.say("sealed: on an empty disk this member now exits, and cannot found a second cluster");
}

}  // namespace

void await_founders(Founding& founding) {
  auto& run = founding.run;
  auto local = inspect_node(run);
  const auto& installed = require_installed(local);
  const auto tls = client_tls(run, local.certificates, installed);
  const auto status = watch_pod(founding, installed).await_healthy(tls);
  etcd::Client client(installed.local_endpoints(), tls);
  auto survey = etcd::retrying(run.timeout, [&] { return cluster::take_survey(client); });
  if (local.state.member_id == 0 && !installed.is_sealed()) {
    auto expected = founding.journal ? founding.journal->new_peer_urls : srv_records(installed.settings());
    for (const auto& peer : founding.journal ? std::vector<flags::Peer>() : installed.peers())
      append(expected, peer.urls);
    if (!expected.empty() && !net::same_peers(survey.peer_urls(), expected)) {
      throw Error(fmt::format("the cluster has formed with the members {}, and not with the founders {}",
                              text::join(net::to_strings(survey.peer_urls()), ", "),
                              text::join(net::to_strings(expected), ", ")),
                  "make sure that every founder sees the same config and DNS; then run `etcdboot reset --local "
                  "--keep-ca` and init again");
    }
  }
  run.node_id();
  auto state = node::load_state(run.files);
  note_membership(state, survey, status.member_id);
  remember_inputs(founding, state, installed);
  node::save_state(run.files, state);
  note_membership(
      state,
      await_all_members(run, client, [](const cluster::MemberHealth& seat) { return seat.member.has_started(); }),
      status.member_id);
  node::save_state(run.files, state);
  run.say(fmt::format("etcd {} is healthy as member {} of cluster {}", status.version,
                      etcd::to_string(status.member_id), etcd::to_string(status.cluster_id)));
}

void upload_first_config(Founding& founding) {
  auto& run = founding.run;
  const auto local = inspect_node(run);
  const auto& installed = require_installed(local);
  auto client = client_for(run, local);
  const auto yaml =
      config::to_yaml({{flags::without_founding_flags(flags::flatten(founding.given.inputs().clusters))}, {}});
  const auto signed_yaml = cluster::sign_config(yaml, signing_pair(run, local));
  auto state = node::load_state(run.files);
  // Only the first founder's upload counts. Later ones, and init at a later boot, must not undo a `config upload`.
  state.stored_config = etcd::retrying(run.timeout, [&] {
    if (client.get(cluster::config_key).revision == 0) client.put_if(cluster::config_key, 0, signed_yaml);
    return read_stored_config(client);
  });
  if (state.stored_config != yaml)
    run.warn("etcd holds another cluster-wide config already, which stays; `etcdboot config upload` changes it");
  run.node_id();
  remember_inputs(founding, state, installed);
  node::save_state(run.files, state);
  if (state.stored_config == yaml) run.say("the cluster-wide config is stored in etcd");
}

void seal_founder(Founding& founding) {
  auto& run = founding.run;
  const auto local = inspect_node(run);
  const auto& installed = require_installed(local);
  if (installed.is_sealed()) return run.say("this member is sealed already");
  auto client = client_for(run, local);
  auto& pod = watch_pod(founding, installed);
  const auto status = pod.await_healthy(client.tls());
  const auto lock = take_lock(run, client, "the seal of " + installed.name());
  const auto survey =
      await_all_members(run, client, [](const cluster::MemberHealth& seat) { return seat.is_healthy(); });
  Checks checks(run);
  check_kubelet(checks);
  check_peers(checks, survey.peer_urls(status.member_id), peer_tls(run, local.certificates, installed));
  checks.raise();
  auto state = node::load_state(run.files);
  note_membership(state, survey, status.member_id);
  node::save_state(run.files, state);
  hand_over_leadership(run, client, survey, status.member_id);
  lock->confirm();

  const auto next = sealed(installed, survey);
  node::Journal journal{"init", "sealing"};
  journal.old_manifest = installed.text();
  journal.new_manifest = next.text();
  node::save_journal(run.files, journal);
  run.say("restarting " + installed.name() + " with initial-cluster-state=existing");
  pod.restart(installed, next);
  finish_seal(founding, pod, next);
}

void resume_seal(Founding& founding) {
  auto& run = founding.run;
  if (!founding.journal || founding.journal->stage != "sealing") return;
  const auto installed = run.files.read(manifest::file);
  if (installed == founding.journal->old_manifest) return;
  run.say("finishing the seal that was cut short");
  const auto next = Manifest::parse(founding.journal->new_manifest, node::state_dir);
  auto& pod = founding.pod.emplace(run);
  if (installed) {
    pod.start(next);
  } else {
    pod.restart(next, next);
  }
  finish_seal(founding, pod, next);
  auto client = client_for(run, inspect_node(run));
  take_lock(run, client, "the seal of " + next.name());  // Taking our lock back frees it for the next founder.
}

}  // namespace etcdboot::phases
