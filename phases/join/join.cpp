#include "lib/config/write.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/pki/store.hpp"
#include "lib/text/encoding.hpp"
#include "phases/common/pod.hpp"
#include "phases/common/workflow.hpp"
#include "phases/join/joining.hpp"

namespace etcdboot::phases {
namespace {

void download_certificates(Joining& joining) {
  auto& run = joining.run;
  if (joining.access.offered[pki::Role::ca].certificate.empty()) return run.detail("there is no CA to download");
  if (run.options.dry_run)
    return run.say("would write " + pki::certificate_path(joining.plan.needs.directory, pki::Role::ca));
  write_certificate(run, joining.plan.needs.directory, joiner_certificates(joining), pki::Role::ca);
}

void prepare_joiner_certificates(Joining& joining) {
  auto& run = joining.run;
  if (run.options.dry_run) return run.say("would write the certificates in " + joining.plan.needs.directory);
  write_certificates(run, joining.plan.needs.directory, joiner_certificates(joining));
}

void etcd_join(Joining& joining) {
  if (!joining.run.options.dry_run) return add_member(joining);
  joining.report.data = joining.plan.manifest.pod();
  joining.run.say("would add " + joining.plan.manifest.name() + " as a learner, write " + manifest::file +
                  ", and promote it");
}

void preflight(Joining& joining) {
  const auto& options = joining.run.options;
  if (!options.dry_run || options.phase == "preflight") preflight_join(joining);
}

std::vector<Phase<Joining>> joining_phases() {
  return {
      {{"preflight", "Check the host, DNS and the cluster"}, preflight},
      {{"control-plane-prepare/download-certs", "Write etcd's CA, from kubeadm-certs or from the invite"},
       download_certificates},
      {{"control-plane-prepare/certs", "Write this node's certificates"}, prepare_joiner_certificates},
      {{"etcd-join", "Add this node as a learner, start it, and promote it", "control-plane-join/etcd"}, etcd_join}};
}

void require_control_plane(const Run& run, const Given& given) {
  const auto nodes = given.inputs().nodes;
  if (run.options.control_plane || !run.options.phase.empty() ||
      std::any_of(nodes.begin(), nodes.end(), [](const config::Node& node) { return node.control_plane; }))
    return;
  throw Error(Exit::invalid, "join adds an etcd member, and only a control-plane node has one",
              "pass --control-plane, or put controlPlane in the JoinConfiguration");
}

std::string digest_of_inputs(const Joining& joining) {
  auto all = joining.state.joined_by;
  for (const auto& part : joining.given.parts) all += config::to_yaml(part.documents);
  for (const auto& patch : joining.given.patches) all += patch.content;
  return text::to_hex(pki::sha256(all));
}

void refuse_foreign_invite(Joining& joining) {
  auto& run = joining.run;
  if (!joining.way.invite || run.options.dry_run || run.files.is_rooted() || !run.options.advertise_address.empty())
    return;
  const auto& invite = *joining.way.invite;
  if (run.facts().has(net::Ip::parse(invite.addresses.front()).value_or(net::Ip()))) return;
  throw Error(Exit::invalid, {{{run.options.invite},
                               "this is another node's invite: it is for " + invite.name + " at " +
                                   invite.addresses.front() + ", and this host does not have that address",
                               "make one for this node with `etcdboot invite NAME ADDRESS`"}});
}

bool is_known_removed(const Run& run, const Local& local) {
  try {
    return client_for(run, local).members().find(local.identity.member_id) == nullptr;
  } catch (const etcd::Failure&) {
    return false;
  }
}

// After a success the same command changes nothing, even once its token has expired or its invite is deleted.
bool has_joined_already(Joining& joining) {
  auto& run = joining.run;
  const auto local = inspect_node(run);
  if (!local.installed || node::Data(run.files, *local.installed).identity().member_id == 0) return false;
  etcd::Client own(local.installed->local_endpoints(), client_tls(run, local.certificates, local.installed));
  const bool has_invite = !run.options.invite.empty() && host::Files().exists(run.input_path(run.options.invite));
  const bool is_same_way = local.state.joined_by == joining.state.joined_by &&
                           (!has_invite || read_invite(run).cluster_id == local.identity.cluster_id);
  bool is_listed = false;
  try {
    if (is_same_way && !run.options.replace && !is_known_removed(run, local)) {
      // At boot the member may still be starting.
      Pod pod(run);
      pod.start(*local.installed);
      pod.await_answer(own.tls());
    }
    const auto list = own.last_known_members();
    is_listed = list.find(local.identity.member_id) != nullptr;
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    run.detail(error.what());
  }
  if (!is_listed) return false;
  if (!is_same_way) {
    joining.way = read_way(run, joining.given, true);
    if (as_preflight([&] { return reach_cluster(joining).last_known_members(); }).cluster_id !=
        local.identity.cluster_id) {
      throw Error(Exit::preflight,
                  "this node is a member of another cluster, " + etcd::to_string(local.identity.cluster_id),
                  "leave that one first, with `etcdboot reset`");
    }
  }
  run.say("this node is a member already; nothing to do. `etcdboot apply` changes it");
  joining.report = joined_report(*local.installed, local.identity, false);
  return true;
}

}  // namespace

std::vector<PhaseInfo> join_phases() {
  const auto phases = joining_phases();
  return {phases.begin(), phases.end()};
}

Report join(Run& run) {
  const auto selected = select_phases(run, join_phases());
  Joining joining{run, read_given(run, config::Node::Kind::join)};
  const auto& options = run.options;
  require_control_plane(run, joining.given);
  joining.state.joined_by = way_name(run, joining.given);
  joining.inputs = digest_of_inputs(joining);
  const bool only_makes_certificates =
      options.phase == "control-plane-prepare/certs" ||
      (options.phase == "control-plane-prepare/all" && joining.state.joined_by.empty());
  const bool needs_no_cluster = options.dry_run ? options.phase != "preflight" : only_makes_certificates;
  const bool is_offline =
      needs_no_cluster && joining.given.has_cluster_file() && options.words.empty() && options.endpoints.empty();
  if (!is_offline) raise_file_problems(run, joining.given);

  if (!options.dry_run && (contains(selected, "etcd-join") || contains(selected, "preflight"))) {
    const auto journal = run.begin_changes();
    refuse_other_work(journal, "join");
    const bool is_done =
        contains(selected, "etcd-join") && (journal ? resume_join(joining, *journal) : has_joined_already(joining));
    if (is_done) return joining.report;
  }
  joining.way = read_way(run, joining.given, !is_offline);
  refuse_foreign_invite(joining);
  add_invite_layer(joining);
  if (is_offline) plan_joiner_offline(joining);
  if (!is_offline) as_preflight([&] { plan_joiner(joining); });
  run_phases(run, joining_phases(), selected, joining);
  if (joining.way.invite && !options.dry_run && contains(selected, "etcd-join")) {
    run.note("delete " + options.invite + " now: its certificates read and write all of etcd until they expire");
  }
  return joining.report;
}

}  // namespace etcdboot::phases
