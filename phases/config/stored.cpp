// `config view` and `config upload`.
#include "lib/cluster/membership.hpp"
#include "lib/cluster/stored_config.hpp"
#include "lib/config/read.hpp"
#include "lib/config/write.hpp"
#include "lib/flags/flatten.hpp"
#include "lib/net/dns.hpp"
#include "phases/commands.hpp"
#include "phases/common/layer.hpp"
#include "phases/common/recall.hpp"

namespace etcdboot::phases {
namespace {

// The other members' own layers are not known here, so each is rendered from the cluster-wide config alone.
void check_renders_for(const Run& run, const cluster::Survey& survey, const cluster::MemberHealth& seat,
                       const std::vector<config::Cluster>& clusters, Diagnostics& diagnostics) {
  const auto& member = seat.member;
  render::Inputs inputs;
  inputs.clusters = clusters;
  // Whether a member has an address in the subnets shows only on its host.
  for (auto& cluster : inputs.clusters) cluster.etcd.advertise_subnets.clear();
  inputs.membership.stage = flags::Stage::member;
  inputs.membership.name = member.name;
  inputs.running_version = seat.version() ? seat.version() : survey.version();
  inputs.allow_unknown_flags = run.ignores("UnknownFlag");
  inputs.may_be_elsewhere = true;
  const auto addresses =
      member.peer_urls.empty() ? std::vector<net::Ip>() : net::resolve(member.peer_urls.front().host).addresses;
  inputs.likely_address = addresses.empty() ? net::Ip::loopback(false) : addresses.front();
  Diagnostics own;
  const auto plan = render::render(
      inputs, {net::is_host_name(member.name) ? member.name : "node", {net::Subnet::only(*inputs.likely_address)}},
      own);
  for (const auto& problem : own.problems) {
    const auto is_known = [&](const Problem& other) { return other.what.ends_with(problem.what); };
    if (first_where(diagnostics.problems, is_known) == nullptr)
      diagnostics.refuse(problem.origin, "for " + member.label() + ": " + problem.what, problem.fix);
  }
  if (const auto fault = plan.image.release ? cluster::version_fault(survey, *plan.image.release, 0) : "";
      !fault.empty()) {
    diagnostics.warn(plan.image.origin, "apply and join will refuse this image: " + fault);
  }
}

// What the files and flags say for every node.
std::vector<config::Cluster> clusters_to_upload(Run& run) {
  auto given = read_documents(run);
  raise_file_problems(run, given);
  if (!given.has_cluster_file() && run.options.etcd_args.empty()) {
    throw Error(Exit::invalid, "there is nothing to upload",
                "pass --config with a ClusterConfiguration, or --etcd-arg");
  }
  auto inputs = given.inputs();
  inputs.clusters.back().etcd.args = inputs.nodes.back().etcd.args;
  if (inputs.nodes.size() > 1)
    given.diagnostics.note({inputs.nodes.front().source},
                           "only the ClusterConfiguration is uploaded; `etcdboot apply` takes a node's own document");
  for (auto& cluster : inputs.clusters) {
    const auto before = cluster.etcd.args.size() + cluster.etcd.envs.size();
    cluster = flags::without_founding_flags(cluster);
    if (cluster.etcd.args.size() + cluster.etcd.envs.size() != before)
      given.diagnostics.note({cluster.source}, "the founding flags, such as name and initial-cluster, are not stored");
  }
  run.settle(given.diagnostics);
  return inputs.clusters;
}

}  // namespace

Report view_config(Run& run) {
  auto local = inspect_node(run);
  auto client = client_for(run, local);
  try {
    refresh_shared_config(run, local, &client);
  } catch (const etcd::Failure& failure) {
    if (local.state.stored_config.empty()) throw;
    run.warn(std::string("this is the node's saved copy: ") + failure.what());
  }
  const auto& state = local.state;
  if (state.stored_config.empty())
    run.note(state.kubeadm_config.empty()
                 ? "no config is stored in etcd yet"
                 : "no config is stored in etcd yet; this is what etcdboot reads of kubeadm-config");
  if (!state.stored_config.empty() && !state.kubeadm_config.empty())
    run.note("kubeadm-config lies below this; `config explain` shows which gives what");
  return {config::to_value(flags::flatten(
      config::read_saved(state.stored_config.empty() ? state.kubeadm_config : state.stored_config, stored_source)
          .clusters))};
}

Report upload_config(Run& run) {
  const auto given = clusters_to_upload(run);
  auto local = inspect_node(run);
  auto client = client_for(run, local);
  const auto signer = signing_pair(run, local);
  const auto survey = survey_for_change(run, local, client);
  refresh_shared_config(run, local, nullptr);
  // Compare-and-swap: if another upload comes between, merge into that one.
  for (const Deadline deadline(run.timeout); !deadline.has_passed(); pause_for(25ms)) {
    const auto current = client.get(cluster::config_key);
    const bool merges = current.revision != 0 && !run.options.replace;
    const auto before = merges ? cluster::verify_config(current.value, client.tls().authority) : "";
    auto clusters = config::read_saved(before, stored_source).clusters;
    append(clusters, given);
    const auto merged = flags::flatten(clusters);
    auto effective = config::read_saved(local.state.kubeadm_config, kubeadm_source).clusters;
    effective.push_back(merged);
    Diagnostics diagnostics;
    for (const auto& seat : survey.seats) {
      if (seat.member.has_started()) check_renders_for(run, survey, seat, effective, diagnostics);
    }
    std::erase_if(diagnostics.notices, [](const Notice& notice) { return !notice.warning; });
    run.settle(diagnostics);

    const auto yaml = config::to_yaml({{merged}, {}});
    const bool changes = yaml != before;
    if (changes && !run.options.dry_run &&
        !client.put_if(cluster::config_key, current.revision, cluster::sign_config(yaml, signer)))
      continue;
    run.say(!changes              ? "the stored config says this already"
            : run.options.dry_run ? "would store this config"
                                  : "stored; `etcdboot apply` on each node puts it into effect");
    return {doc::Value::map({{"changed", changes}, {"config", config::to_value(merged)}})};
  }
  throw Error("other uploads kept coming between", "run the command again");
}

}  // namespace etcdboot::phases
