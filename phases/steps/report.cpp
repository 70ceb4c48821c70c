#include "phases/steps/report.hpp"

#include "lib/doc/json.hpp"
#include "phases/views/credentials.hpp"
#include "phases/views/issued.hpp"

namespace etcdboot::phases {

void send_report(const World& world, etcd::Client& client, const NodeView& node, const cluster::Report& report) {
  cluster::write_report(client, node.identity.cluster_id, node.identity.member_id, report, signing_pair(world, node),
                        [&] { cluster::record_issued(client, own_issued(node)); });
}

void send_report(const World& world) {
  const auto node = Observer(world).node();
  if (!node.member || node.identity.member_id == 0) return;
  etcd::Client client(world.network(), node.member->local_endpoints(),
                      credentials_for(world, node.certificates, node.member).client, node.identity.cluster_id);
  send_report(world, client, node, report_of(node, node::load_upkeep(world.files, node.identity)));
  note_last_seen(world, client, node);
}

void drop_reports_of_former_members(etcd::Client& client, const cluster::Survey& survey, cluster::Reports& reports) {
  std::erase_if(reports, [&](const auto& report) {
    // The member may have joined since the survey.
    const bool is_gone = survey.find(report.first) == nullptr && client.members().find(report.first) == nullptr;
    if (is_gone) cluster::erase_report(client, report.first);
    return is_gone;
  });
}

void note_last_seen(const World& world, etcd::Client& client, const NodeView& node, Duration slack) {
  world.if_possible("what this node knows of its cluster stays as it is: ", [&] {
    const auto stored = client.get(cluster::config_key);
    const auto record = client.get(cluster::history_key);
    const auto upload = cluster::verify_upload(stored, client.tls().authority, client.tls().revoked);
    const auto recorded = cluster::History::of(node.identity.cluster_id, stored.value, record.value);
    node::LastSeen seen{.history = node.with_parents(recorded),
                        .time = world.clock.now(),
                        .backup = with_backup_of("", upload.yaml),
                        .upload_order = upload.order};
    // A client may have put an older config back.
    if (upload.order < node.last_seen.upload_order) return;
    for (const auto& member : client.last_known_members().members)
      append(member.id == node.identity.member_id ? seen.peer_urls : seen.others, member.peer_urls);
    node::save_last_seen(world.files, seen, slack);
    if (recorded.forks.empty() && !seen.history.forks.empty())
      client.put_if(cluster::history_key, record.revision, doc::to_json(seen.history.to_json()));
  });
}

void report_quietly(const Executor& executor) {
  const auto& world = executor.world;
  if (!executor.is_live() || executor.intent().reach < Intent::Reach::cluster) return;
  try {
    const HoldCancellation hold(world.cancellation);
    executor.housekeeping([&] { send_report(world); });
  } catch (const Error& error) {
    world.events.detail(std::string("this node's report is left to `etcdboot maintain`: ") + error.what());
  }
}

}  // namespace etcdboot::phases
