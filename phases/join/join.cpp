#include "phases/join/join.hpp"

#include "lib/config/write.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/pki/store.hpp"
#include "lib/text/encoding.hpp"
#include "phases/checks/saved_inputs.hpp"
#include "phases/join/observe.hpp"
#include "phases/join/operation.hpp"
#include "phases/steps/certificate_files.hpp"
#include "phases/steps/issuer.hpp"
#include "phases/steps/report.hpp"
#include "phases/steps/waits.hpp"

namespace etcdboot::phases {
namespace {

void require_control_plane(const JoinRequest& request, const UserConfig& user) {
  const auto nodes = user.inputs().nodes;
  if (request.is_control_plane || !request.phases.only.empty() ||
      std::any_of(nodes.begin(), nodes.end(), [](const config::Node& node) { return node.control_plane; }))
    return;
  throw Error(Exit::invalid, "join adds an etcd member, and only a control-plane node has one",
              "pass --control-plane, or put controlPlane in the JoinConfiguration");
}

std::string digest_of_inputs(std::string all, const UserConfig& user) {
  for (const auto& part : user.parts) all += config::to_yaml(part.documents);
  for (const auto& patch : user.patches) all += patch.content;
  return text::to_hex(pki::sha256(all));
}

// Where a join that was cut short may also find its cluster. With a token this is the API server, and nobody answers.
net::Urls named_members(const JoinSources& sources) {
  auto endpoints = sources.endpoints;
  const bool is_kubeadms =
      !sources.token.empty() || !sources.discovery_token.empty() || !sources.tls_bootstrap_token.empty();
  if (const auto url = net::parse_endpoint(sources.endpoint, 2379); url && !is_kubeadms) endpoints.push_back(*url);
  return endpoints;
}

void refuse_foreign_invite(const Executor& executor, const JoinRequest& request, const JoinMethod& method) {
  const auto& world = executor.world;
  if (!method.invite || executor.is_dry_run() || world.files.is_rooted() || !request.config.advertise_address.empty())
    return;
  const auto& invite = *method.invite;
  if (world.facts().has(net::Ip::parse(invite.addresses.front()).value_or(net::Ip()))) return;
  throw Error(Exit::invalid, {{Origin{request.cluster.invite},
                               "this is another node's invite: it is for " + invite.name + " at " +
                                   invite.addresses.front() + ", and this host does not have that address",
                               "make one for this node with `etcdboot invite NAME ADDRESS`"}});
}

// Whether this node's own etcd says that it is listed. At boot it may still be starting, and is waited for if `waits`.
bool serves_as_member(Executor& executor, const NodeView& node, bool waits) {
  const auto& world = executor.world;
  StartingMember own(world, world.supervisor.member(), *node.installed);
  try {
    const auto survey = waits ? access_cluster(world, node).survey() : cluster::Survey();
    if (survey.is_confirmed() && survey.find(node.identity.member_id) == nullptr) return false;
    if (waits) world.supervisor.member().start(*node.installed);
    if (waits) executor.await([&] { return own.unanswered(); });
    return own.client().last_known_members().find(node.identity.member_id) != nullptr;
  } catch (const Error& error) {
    world.cancellation.check();
    world.events.detail(error.what());
    return false;
  }
}

// After a success the same command changes nothing, even once its token has expired or its invite is deleted.
bool has_joined_already(Executor& executor, const JoinRequest& request, const UserConfig& user) {
  const auto& world = executor.world;
  const auto node = observe_node(world);
  if (!node.installed || node.data.wal.kind != etcd::Wal::Kind::written) return false;
  const auto& file = request.cluster.invite;
  const auto invite = read_invite(world, world.files.unrooted().exists(world.files.input_path(file)) ? file : "");
  const bool is_same_method = node.state.joined_by == join_method_name(request.cluster, user) &&
                              (!invite || invite->cluster_id == node.identity.cluster_id);
  if (!serves_as_member(executor, node, is_same_method && !request.replaces && !executor.is_dry_run())) return false;
  if (!is_same_method) {
    JoinPlanner planner(executor, request, user,
                        read_join_method(world, request.cluster, user, executor.timeout(), true));
    if (as_refusal(world, [&] { return planner.access().client.last_known_members(); }).cluster_id !=
        node.identity.cluster_id) {
      executor.check([&] {
        return Findings{{ProblemId::member_installed, node.installed->name(),
                         "this node is a member of another cluster, " + etcd::to_string(node.identity.cluster_id),
                         "leave that one first, with `etcdboot reset`"}};
      });
      return false;
    }
  }
  world.events.step("this node is a member already; nothing to do. `etcdboot apply` changes it");
  return true;
}

// While another node joins or restarts, the cluster looks unwell. Its state is then judged once the lock is ours.
void preflight(Executor& executor, JoinPlanner& planner, JoinPlan& plan, bool is_last_phase) {
  planner.check_host(plan);
  auto& client = planner.access().client;
  const auto is_in_flux = [&](const cluster::MemberHealth& health) {
    return (!health.is_healthy() || !health.is_voter()) && !contains(plan.partition.removed, health.member.id);
  };
  if (first_where(plan.survey.members, is_in_flux) != nullptr && !cluster::lock_holder(client))
    plan = as_refusal(executor.world, [&] { return planner.plan(); });
  try {
    executor.check([&] { return planner.decided(plan).decision.findings; });
  } catch (const Error& error) {
    const auto holder =
        error.status() == Exit::preflight && !is_last_phase ? cluster::lock_holder(client) : std::nullopt;
    if (!holder) throw;
    return executor.world.events.step("the cluster is busy with " + holder->work + "; it is checked when that is done");
  }
  if (!executor.is_dry_run()) executor.world.events.step("all checks passed");
}

void write_joiner_certificates(Executor& executor, JoinPlanner& planner, const JoinPlan& plan, bool only_ca) {
  const auto& world = executor.world;
  const auto& directory = plan.rendered.needs.directory;
  const auto ca = pki::certificate_path(directory, pki::Role::ca);
  if (only_ca && !planner.has_offered_ca()) return world.events.detail("there is no CA to download");
  if (executor.is_dry_run())
    return executor.act(only_ca ? "write " + ca : "write the certificates in " + directory, {});
  const auto& certificates = planner.certificates(plan);
  if (!only_ca) executor.check([&] { return check_issuer(world, directory, certificates.bundle); });
  const auto have = pki::load(world.files, directory);
  const auto write = [&] {
    only_ca ? write_certificate(world, directory, certificates, pki::Role::ca)
            : write_certificates(world, directory, certificates);
  };
  const bool differs =
      only_ca ? have[pki::Role::ca] != certificates.bundle[pki::Role::ca] : have != certificates.bundle;
  differs ? executor.act("", write) : write();
}

void add_member(Executor& executor, JoinPlanner& planner, const JoinPlan& draft) {
  const auto& world = executor.world;
  auto& client = planner.access().client;
  if (!executor.is_dry_run()) world.supervisor.fetch_program(draft.rendered.member(), executor.timeout());
  // Removing the member that an alarm names needs no lock, and ends the alarm. The rest of the join takes it then.
  const bool ends_alarm = draft.partition.replaced != 0 && !draft.survey.alarms.empty();
  const auto under_alarm = ends_alarm ? Executor::UnderAlarm::go_on : Executor::UnderAlarm::refuse;
  auto locked = executor.plan_under_lock(client, "the join of " + draft.rendered.member().name(), under_alarm, [&] {
    return as_refusal(world, [&] { return planner.decided(executor.is_dry_run() ? draft : planner.plan()); });
  });
  if (locked) join_cluster(executor, client, std::move(*locked));
}

JoinReport run_phases(Executor& executor, const JoinRequest& request, const UserConfig& user, JoinMethod method,
                      bool is_offline) {
  const auto& world = executor.world;
  const auto selected = select_phases(request.phases, join_phases());
  refuse_foreign_invite(executor, request, method);
  if (contains(selected, "etcd-join")) executor.require_live();
  JoinPlanner planner(executor, request, user, std::move(method));
  auto plan = is_offline ? planner.plan_offline() : as_refusal(world, [&] { return planner.plan(); });
  const auto enter = [&](const char* phase) {
    if (contains(selected, phase)) world.events.enter_phase(text::cut(phase, "/").before);
    return contains(selected, phase);
  };
  if (enter("preflight") && !is_offline) preflight(executor, planner, plan, request.phases.only == "preflight");
  if (enter("control-plane-prepare/download-certs")) write_joiner_certificates(executor, planner, plan, true);
  if (enter("control-plane-prepare/certs")) write_joiner_certificates(executor, planner, plan, false);
  if (!enter("etcd-join")) return {executor.outcome()};
  is_offline ? executor.act(joining_action(plan.rendered.member()), {}) : add_member(executor, planner, plan);
  if (executor.is_dry_run()) return {executor.outcome(), world.format().to_value(plan.rendered.member())};
  if (!request.cluster.invite.empty())
    world.events.note("delete " + request.cluster.invite +
                      " now: it holds this node's keys, which read and write all of etcd");
  return {executor.outcome(), {}, describe_own_member(world)};
}

}  // namespace

std::vector<Phase> join_phases() {
  return {{"preflight", "Check the host, DNS and the cluster"},
          {"control-plane-prepare/download-certs", "Write etcd's CA, from kubeadm-certs or from the invite"},
          {"control-plane-prepare/certs", "Write this node's certificates"},
          {"etcd-join", "Add this node as a learner, start it, and promote it", "control-plane-join/etcd"}};
}

JoinReport join(const World& world, const JoinRequest& request) {
  const auto selected = select_phases(request.phases, join_phases());
  const auto& only = request.phases.only;
  const auto user = read_user_config(world, request.config, config::Node::Kind::join);
  const auto controls = controls_for(request.phases, user.applied_to(request.controls));
  require_control_plane(request, user);
  const auto joined_by = join_method_name(request.cluster, user);
  const bool joins = contains(selected, "etcd-join");
  const bool only_makes_certificates = only == "control-plane-prepare/certs" ||
                                       (only == "control-plane-prepare/all" && joined_by == srv_method_name(user));
  const bool is_offline = (controls.dry_run || only_makes_certificates) && user.has_cluster_file() &&
                          request.cluster.endpoint.empty() && request.cluster.endpoints.empty();
  if (!is_offline) raise_file_problems(user, world.facts());

  const auto reach = joins ? Intent::Reach::node : only == "preflight" ? Intent::Reach::checks : Intent::Reach::files;
  Executor executor(world, controls,
                    {"join", reach, OnUnfinished::settle_or_refuse, joins ? digest_of_inputs(joined_by, user) : "",
                     named_members(request.cluster)});
  const bool may_be_done =
      joins && !is_offline && (!controls.dry_run || (world.system.is_root() && !world.files.is_rooted()));
  const bool is_done = executor.has_finished_rerun() || (may_be_done && has_joined_already(executor, request, user));
  if (is_done && controls.dry_run)
    return {executor.outcome(), world.format().to_value(observe_node(world).require_member())};
  if (is_done) {
    report_quietly(executor);
    return {executor.outcome(), {}, describe_own_member(world)};
  }

  auto method = read_join_method(world, request.cluster, user, executor.timeout(), !is_offline);
  auto report = run_phases(executor, request, user, std::move(method), is_offline);
  report_quietly(executor);
  return report;
}

JoinReport join(Executor& executor, const JoinRequest& request, const UserConfig& user, JoinMethod method) {
  return run_phases(executor, request, user, std::move(method), false);
}

JoinReport::Member describe_own_member(const World& world) {
  const auto node = observe_node(world);
  const auto& member = node.require_member();
  return {member.name(), node.identity.member_id, node.identity.cluster_id, member.peer_urls(), member.client_urls()};
}

}  // namespace etcdboot::phases
