#include "phases/config/stored.hpp"

#include "lib/backup/recipients.hpp"
#include "lib/cluster/stored_config.hpp"
#include "lib/config/read.hpp"
#include "lib/config/write.hpp"
#include "lib/flags/flatten.hpp"
#include "lib/pki/chain.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/room.hpp"
#include "phases/checks/saved_inputs.hpp"
#include "phases/checks/versions.hpp"
#include "phases/rollout/check.hpp"
#include "phases/steps/report.hpp"
#include "phases/views/kubeadm_config.hpp"
#include "phases/views/shared.hpp"

namespace etcdboot::phases {
namespace {

// The other members' own layers are not known here, so each is rendered from the cluster-wide config alone.
// This host's binary stands in for theirs. A problem that is in `told` has been reported for an earlier member.
void check_renders_for(const host::Facts& here, const net::Names& names, const UserConfig& user,
                       const cluster::Survey& survey, const cluster::MemberHealth& health,
                       const std::vector<config::Cluster>& clusters, Strings& told, Diagnostics& diagnostics) {
  const auto& member = health.member;
  render::Inputs inputs;
  inputs.clusters = clusters;
  // Whether a member has an address in the subnets shows only on its host.
  for (auto& cluster : inputs.clusters) cluster.etcd.advertise_subnets.clear();
  inputs.membership.stage = flags::Stage::member;
  inputs.membership.name = member.name;
  inputs.running_version = health.version() ? health.version() : survey.version();
  inputs.allow_unknown_flags = user.allow_unknown_flags;
  inputs.may_be_elsewhere = true;
  const auto addresses =
      member.peer_urls.empty() ? std::vector<net::Ip>() : names[member.peer_urls.front().host].addresses;
  inputs.likely_address = addresses.empty() ? net::Ip::loopback(net::Family::v4) : addresses.front();
  host::Facts facts{net::is_node_name(member.name) ? member.name : "node", {net::Subnet::only(*inputs.likely_address)}};
  facts.version_of = here.version_of;
  Diagnostics own;
  const auto plan = render::render(inputs, facts, own);
  for (const auto& problem : own.problems) {
    if (contains(told, problem.what)) continue;
    told.push_back(problem.what);
    diagnostics.refuse(problem.origin, "for " + member.label() + ": " + problem.what, problem.fix, problem.id);
  }
  if (const auto& wanted = plan.image.release) {
    const auto verdict = judge_step(survey, {member.id, health.version(), health.data, *wanted});
    for (const auto& each : verdict.findings) {
      if (each.severity != Severity::warning)
        diagnostics.warn(plan.image.origin, "apply on " + member.label() + " will refuse this " +
                                                plan.member().terms().source + ": " + each.message);
    }
  }
  for (const auto& full : check_quota(plan.member(), health.status ? health.status->database_size : 0))
    diagnostics.warn({}, "apply on " + member.label() + " may refuse this config: " + full.message);
}

// What the files and flags say for every node.
std::vector<config::Cluster> clusters_to_upload(const World& world, const UploadRequest& request, UserConfig user) {
  backup::check_plugins(user.inputs().clusters, world.system, user.diagnostics);
  raise_file_problems(user, world.facts());
  if (!user.has_cluster_file() && request.config.etcd_args.empty()) {
    throw Error(Exit::invalid, "there is nothing to upload",
                "pass --config with a ClusterConfiguration, or --etcd-arg");
  }
  auto inputs = user.inputs();
  inputs.clusters.back().etcd.args = inputs.nodes.back().etcd.args;
  if (inputs.nodes.size() > 1)
    user.diagnostics.note({inputs.nodes.front().source},
                          "only the ClusterConfiguration is uploaded; `etcdboot apply` takes a node's own document");
  for (auto& cluster : inputs.clusters) {
    const auto before = cluster.etcd.args.size() + cluster.etcd.envs.size();
    cluster = flags::without_founding_flags(cluster);
    if (cluster.etcd.args.size() + cluster.etcd.envs.size() != before)
      user.diagnostics.note({cluster.source}, "the founding flags, such as name and initial-cluster, are not stored");
  }
  world.events.report(user.diagnostics);
  return inputs.clusters;
}

// An upload is how a stored config that does not verify is replaced.
SharedView observe_for_upload(const World& world, etcd::Client& client, const NodeView& node,
                              const cluster::Survey& survey) {
  auto shared = observe_shared_trust(client, survey.cluster_id, node.certificates);
  world.if_possible("", [&] { shared = with_stored_config(client, shared); });
  return with_own_report(world, node, survey, std::move(shared));
}

// Timers try only a new upload again, and take none that is older than one they have seen.
bool is_worth_repeating(const World& world, const NodeView& node, const cluster::Survey& survey,
                        const SharedView& shared) {
  const auto has_failed = [&](const cluster::MemberHealth& health) {
    return attempt_of(shared.report_of(health.member.id), shared) == cluster::Attempt::Kind::failed;
  };
  const bool is_own = node.member && node.identity.cluster_id == survey.cluster_id;
  return shared.upload.order == 0 || std::ranges::any_of(survey.members, has_failed) ||
         (is_own && (shared.upload.order < node.last_seen.upload_order ||
                     !check_not_replayed(shared.upload, node::load_upkeep(world.files, node.identity)).empty()));
}

}  // namespace

std::optional<etcd::Failure> refresh_shared_config(const World& world, NodeView& node, const ClusterTarget& target) {
  auto client = access_cluster(world, node, target.endpoints).client;
  read_kubeadm_config(world, node.state);
  try {
    const auto stored = etcd::retrying(client, 3s, [&] { return read_stored_config(client); });
    if (stored.empty() && !node.state.stored_config.empty())
      world.events.warn("no config is stored in etcd, so this node keeps to the copy that it has");
    if (!stored.empty()) node.state.stored_config = stored;
    for (const auto& finding : check_kubeadm_config(world, node.state)) world.events.warn(finding.message);
    return std::nullopt;
  } catch (const etcd::Failure& failure) {
    return failure;
  }
}

config::Cluster view_config(const World& world, const ClusterTarget& target) {
  auto node = Observer(world, target).node();
  const auto& state = node.state;
  if (const auto failure = refresh_shared_config(world, node, target)) {
    if (state.stored_config.empty()) throw etcd::Failure(*failure);
    world.events.warn(std::string("this is the node's saved copy: ") + failure->what());
  }
  if (state.stored_config.empty()) {
    world.events.note(state.kubeadm_config.empty()
                          ? "no config is stored in etcd yet"
                          : "no config is stored in etcd yet; this is what etcdboot reads of kubeadm-config");
  } else if (!state.kubeadm_config.empty()) {
    world.events.note("kubeadm-config lies below this; `config explain` shows which gives what");
  }
  return flags::flatten(config::read_saved(state.stored_config.empty() ? state.kubeadm_config : state.stored_config,
                                           layers::stored_source)
                            .clusters);
}

UploadReport upload_config(const World& world, const UploadRequest& request) {
  const auto user = layers::read_user_config(world.files, request.config);
  const auto uploaded = clusters_to_upload(world, request, user);
  Executor executor(world, request.controls.with(user),
                    {"config upload", Intent::Reach::cluster, OnUnfinished::try_then_continue}, request.target);
  auto node = executor.observer.node();
  auto& client = executor.observer.connect(node).client;
  const auto signer = signing_pair(world, node);
  executor.require_live();
  const auto survey = executor.observer.cluster().with_versions(executor.observer.survey(executor.timeout()));
  executor.require(check_changeable(survey));
  read_kubeadm_config(world, node.state);
  const auto names = world.resolver.resolve_hosts({survey.peer_urls()});
  // Compare-and-swap: if another upload comes between, merge into that one.
  for (const Deadline deadline(world.clock, executor.timeout()); !deadline.has_passed(); world.clock.pause(25ms)) {
    const auto current = client.get(cluster::config_key);
    const bool merges = current.revision != 0 && !request.replaces;
    const auto before =
        merges ? cluster::verify_config(current.value, client.tls().authority, client.tls().revoked) : "";
    auto clusters = config::read_saved(before, layers::stored_source).clusters;
    append(clusters, uploaded);
    const auto merged = flags::flatten(clusters);
    auto effective = config::read_saved(node.state.kubeadm_config, layers::kubeadm_source).clusters;
    effective.push_back(merged);
    Diagnostics diagnostics;
    Strings told;
    for (const auto& health : survey.members) {
      if (health.member.has_started())
        check_renders_for(node.facts, names, user, survey, health, effective, told, diagnostics);
    }
    std::erase_if(diagnostics.notices, [](const Notice& notice) { return !notice.warning; });
    world.events.report(diagnostics);

    const auto yaml = config::to_yaml({{merged}, {}});
    const auto shared = observe_for_upload(world, client, node, survey);
    for (const auto& each : describe_overrides(survey, shared, layers::values_in(merged)))
      world.events.warn(each.message + "; " + each.fix);
    // A signature from under another CA stops counting when that CA is dropped.
    const bool has_same_issuer =
        pki::keeps_issuer(cluster::signer_of_config(current.value), signer.certificate, client.tls().authority);
    if (yaml == shared.upload.yaml && has_same_issuer && !is_worth_repeating(world, node, survey, shared)) {
      world.events.step("the stored config says this already");
      return {merged};
    }
    bool has_lost_race = false;
    executor.run("store this config", [&] {
      has_lost_race =
          !client.put_if(cluster::config_key, current.revision, cluster::sign_config(yaml, signer, current));
      if (has_lost_race) return;
      world.events.step("stored; `etcdboot apply` on each node puts it into effect, as do timers with --apply");
      if (node.identity.cluster_id == survey.cluster_id) note_last_seen(world, client, node);
    });
    if (!has_lost_race) return {merged};
  }
  throw Error("the upload conflicted with another upload each time", "run the command again");
}

}  // namespace etcdboot::phases
