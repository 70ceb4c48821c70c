#include "phases/doctor/observe.hpp"

#include "lib/etcd/bolt.hpp"
#include "lib/node/data.hpp"
#include "lib/node/guard.hpp"
#include "lib/pki/issue.hpp"
#include "phases/steps/timer.hpp"
#include "phases/views/cluster.hpp"
#include "phases/views/credentials.hpp"

namespace etcdboot::phases {
namespace {

std::map<etcd::Id, etcd::Hash> hashes_at(const etcd::Client& client, const cluster::Survey& survey,
                                         std::uint64_t revision, Duration timeout) {
  std::map<etcd::Id, etcd::Hash> hashes;
  std::vector<Clock::Task> tasks;
  for (const auto& health : survey.members) {
    if (!health.is_voter() || !health.is_healthy()) continue;
    tasks.emplace_back([&, hash = &hashes[health.member.id]] {
      try {
        *hash = client.at({health.endpoint}).hash(revision, timeout);
      } catch (const etcd::Failure&) {
        // A voter that does not answer is left out below.
      }
    });
  }
  client.network().clock.run_together(tasks);
  std::erase_if(hashes, [](const auto& each) { return each.second.revision == 0; });
  return hashes;
}

}  // namespace

ProcessView observe_process(const World& world, NodeView& node, const cluster::Survey& survey) {
  ProcessView view{observe_exit_message(world, node, survey),
                   world.supervisor.status(node.member.value_or(member::Spec())).restarts};
  view.is_node_busy = node::Guard::is_taken(world.files);
  if (!node.data.has_database || node.data.is_open.is_yes()) return view;

  const node::Data data(world.files, node.require_member());
  try {
    etcd::Bolt(world.files, data.database()).check();
  } catch (const Error& error) {
    // An etcd that has started meanwhile writes to the database.
    if (error.id() != ProblemId::system && (data.process() == 0 || view.restarts > 0))
      view.database_damage = error.what();
  }
  return view;
}

TrustView observe_running_trust(const World& world, const NodeView& node, const cluster::Survey& survey) {
  const auto& member = node.require_member();
  const auto credentials = credentials_for(world, node.certificates, member);
  TrustView view{observe_trust(world, node, survey, {}, {credentials.peer.certificate, credentials.peer.key})};

  const auto& authority = node.certificates[pki::Role::ca];
  if (pki::can_sign(authority) && member.settings().get("client-cert-allowed-hostname").empty()) {
    const auto& client = node.certificates[pki::Role::healthcheck_client].certificate;
    const auto fresh =
        pki::short_lived_client({pki::info(pki::Role::healthcheck_client).common_name}, authority, node.now);
    if (!pki::keeps_issuer(client, fresh.certificate, authority.certificate))
      view.next = observe_trust(world, node, survey, fresh, {});
  }

  const int process = node.data.is_open.is_yes() ? node::Data(world.files, member).process() : 0;
  if (process <= 0) return view;
  for (const auto* flag : {"trusted-ca-file", "peer-trusted-ca-file"}) {
    const auto path = member.host_path_of(flag);
    if (!path.empty() && world.files.exists(path) && !world.system.started_after(process, path))
      add_once(view.newer_authorities, path);
  }
  if (const auto listeners = member.peer_listeners(); !listeners.empty() && credentials.peer.verify) {
    auto tls = credentials.peer;
    tls.verify = false;  // The member is asked only which certificate it shows.
    view.shown = etcd::ask_peer(world.network(), listeners.front().dialable(), tls).certificate;
    view.on_disk = peer_server_tls(world, node.certificates, member).certificate;
  }
  return view;
}

UpkeepView observe_upkeep(const Checker& checker, etcd::Client& client) {
  const auto& world = checker.world;
  auto timer = timer_of(world);
  UpkeepView view{.has_api_server_compacted = client.get(etcd::api_server_compaction_key).revision != 0};
  if (world.files.exists(cron_file) || timer.is_running()) return view;
  view.passes = !timer.check().empty() ? Passes::no_systemd
                : timer.is_masked()    ? Passes::timer_is_masked
                                       : Passes::timer_is_off;
  view.cron_advice = cron_advice(present_schedule(checker));
  return view;
}

std::map<etcd::Id, etcd::Hash> observe_hashes(const etcd::Client& client, const cluster::Survey& survey,
                                              Duration timeout) {
  if (survey.healthy_voters() < 2) return {};
  auto revision = UINT64_MAX;
  for (const auto& health : survey.members) {
    if (health.status && health.is_voter() && health.is_healthy())
      revision = std::min(revision, health.status->revision);
  }
  const auto hashes = hashes_at(client, survey, revision, timeout);
  // Before 3.6, etcd refuses the very revision that it was compacted at, unless it is asked for its present one.
  return hashes.size() < 2 ? hashes_at(client, survey, 0, timeout) : hashes;
}

}  // namespace etcdboot::phases
