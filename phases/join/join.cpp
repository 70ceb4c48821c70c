#include "phases/join/join.hpp"

#include "lib/certs/keys.hpp"
#include "lib/config/write.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/text/encoding.hpp"
#include "phases/checks/saved_inputs.hpp"
#include "phases/join/observe.hpp"
#include "phases/join/operation.hpp"
#include "phases/steps/certificate_files.hpp"
#include "phases/steps/issuer.hpp"
#include "phases/steps/report.hpp"
#include "phases/steps/timer.hpp"
#include "phases/steps/waits.hpp"
#include "phases/views/invite.hpp"

namespace etcdboot::phases {
namespace {

// A worker has the same token, and must not get a member by it.
void require_control_plane(const JoinRequest& request, const UserConfig& user) {
  const auto nodes = user.inputs().nodes;
  if (request.is_control_plane || !request.phases.only.empty() || !joins_by_kubeadm(request.cluster, user) ||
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

// Endpoints at which an interrupted join may also find its cluster. With a token this is only the API server.
net::Urls named_members(const JoinSources& sources) {
  auto endpoints = sources.endpoints;
  const bool is_kubeadms =
      !sources.token.empty() || !sources.discovery_token.empty() || !sources.tls_bootstrap_token.empty();
  if (const auto url = net::parse_endpoint(sources.endpoint, 2379); url && !is_kubeadms) endpoints.push_back(*url);
  return endpoints;
}

void refuse_foreign_invite(const Executor& executor, const JoinRequest& request, const JoinMethod& method) {
  const auto& world = executor.world;
  if (!method.invite || executor.may_be_elsewhere() || !request.config.advertise_address.empty()) return;
  const auto& invite = *method.invite;
  if (world.facts().has(net::Ip::parse(invite.addresses.front()).value_or(net::Ip()))) return;
  throw Error(Exit::invalid, {{Origin{request.cluster.invite},
                               "this is another node's invite: it is for " + invite.name + " at " +
                                   invite.addresses.front() + ", and this host does not have that address",
                               "make one for this node with `etcdboot invite NAME ADDRESS`"}});
}

/// At boot this node's etcd may still be starting.
enum class IfStarting { wait, go_on };

// Whether this node's own etcd says that it is listed.
bool serves_as_member(Executor& executor, const NodeView& node, IfStarting if_starting) {
  const auto& world = executor.world;
  StartingMember own(world, world.supervisor.member(), *node.installed);
  try {
    if (if_starting == IfStarting::wait) {
      const auto survey = access_cluster(world, node).survey();
      if (survey.is_confirmed() && survey.find(node.identity.member_id) == nullptr) return false;
      const auto start = [&] {
        world.supervisor.member().start(*node.installed);
        executor.await([&] { return own.unanswered(); });
      };
      if (world.supervisor.status(*node.installed).is_stopped) {
        executor.run("start " + node.installed->name(), start);
        return true;
      }
      executor.housekeeping(start);
    }
    return own.client().last_known_members().find(node.identity.member_id) != nullptr;
  } catch (const Error& error) {
    world.cancellation.check();
    world.events.detail(error.what());
    return false;
  }
}

// After a success the same command changes nothing, even once its token has expired or its invite is deleted.
bool has_joined_already(Executor& executor, const JoinRequest& request, const UserConfig& user,
                        const std::optional<cluster::Invite>& invite) {
  const auto& world = executor.world;
  const auto node = executor.if_readable([&] { return executor.observer.node(); });
  if (!node.installed || node.data.wal.kind != etcd::Wal::Kind::written) return false;
  const bool is_same_method = node.state.joined_by == join_method_name(request.cluster, user) &&
                              (!invite || invite->cluster_id == node.identity.cluster_id);
  if (!serves_as_member(executor, node, is_same_method && !request.replaces ? IfStarting::wait : IfStarting::go_on))
    return false;
  if (!is_same_method) {
    JoinObserver observer(
        executor, request, user,
        read_join_method(world, request.cluster, invite ? invite : read_invite(world, request.cluster.invite), user,
                         executor.timeout()));
    const auto ask = [&] { return observer.access().client.last_known_members().cluster_id; };
    const bool is_invited_here = invite && invite->cluster_id == node.identity.cluster_id;
    if (!is_invited_here && as_refusal(world, ask) != node.identity.cluster_id) {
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
void preflight(Executor& executor, JoinObserver& observer, JoinPlan& plan, const PhaseChoice& choice) {
  executor.world.events.enter_phase("preflight");
  observer.check_host(plan);
  auto& client = observer.access().client;
  const auto is_in_flux = [&](const cluster::MemberHealth& health) {
    return (!health.is_healthy() || !health.is_voter()) && !contains(plan.partition.removed, health.member.id);
  };
  if (first_where(plan.survey.members, is_in_flux) != nullptr && !cluster::lock_holder(client))
    plan = as_refusal(executor.world, [&] { return observer.plan(); });
  try {
    executor.check([&] { return observer.checked(plan).findings; });
  } catch (const Error& error) {
    const auto holder =
        error.status() == Exit::preflight && choice.only != "preflight" ? cluster::lock_holder(client) : std::nullopt;
    if (!holder) throw;
    return executor.world.events.step("the cluster is busy with " + holder->work + "; it is checked when that is done");
  }
  if (!executor.would_refuse()) executor.world.events.step("all checks passed");
}

// The certificates are written under the lock too, so that a join which is refused there leaves nothing behind.
Locked<JoinPlan> plan_under_lock(Executor& executor, JoinObserver& observer, const JoinPlan& draft,
                                 const Strings& selected) {
  const auto& world = executor.world;
  const auto& member = draft.rendered.member();
  world.events.enter_phase("etcd-join");
  executor.housekeeping(
      [&] { world.supervisor.fetch_program(member, supervisor::OnMissing::go_on, executor.timeout()); });
  // Removing the member that an alarm names needs no lock, and ends the alarm. The rest of the join takes it then.
  const bool ends_alarm = draft.partition.replaced != 0 && !draft.survey.alarms.empty();
  const auto under_alarm = ends_alarm ? Executor::UnderAlarm::go_on : Executor::UnderAlarm::refuse;
  return executor.plan_under_lock(observer.access().client, "the join of " + member.name(), under_alarm, [&] {
    auto plan = as_refusal(world, [&] { return observer.checked(observer.plan()); });
    add_join_steps(plan, selected);
    return plan;
  });
}

void run_steps(Executor& executor, Locked<JoinPlan>& locked, const std::optional<cluster::Invite>& invite) {
  const auto& world = executor.world;
  const auto& plan = locked.plan;
  const auto& directory = plan.rendered.needs.directory;
  if (plan.has(JoinAction::write_certificates) && plan.certificates.bundle != pki::Bundle())
    executor.check([&] { return check_issuer(executor, directory, plan.certificates.bundle); });
  executor.run(plan, [&](JoinAction action) {
    switch (action) {
      case JoinAction::write_ca:
        // A join never makes a CA, so the CA key among the trial certificates is the real one.
        return write_certificate(world, directory, {plan.certificates.bundle}, pki::Role::ca);
      case JoinAction::write_certificates:
        return write_certificates(world, directory, certs::make_certificates(plan.certificates, world.clock.now()));
      case JoinAction::join:
        join_cluster(executor, locked);
        if (invite) note_used_invite(world, *invite);
    }
  });
}

JoinReport report_on(const Executor& executor, const member::Spec& member) {
  JoinReport report{executor.preview(member)};
  executor.housekeeping([&] { report.member = describe_own_member(executor.world); });
  return report;
}

/// Where the other members come from.
enum class Source { cluster, files };

JoinReport run_phases(Executor& executor, const JoinRequest& request, const UserConfig& user, JoinMethod method,
                      Source source) {
  const auto& world = executor.world;
  const auto selected = select_phases(request.phases, join_phases());
  const bool joins = contains(selected, "etcd-join");
  refuse_foreign_invite(executor, request, method);
  if (joins) executor.require_live();
  const auto invite = method.invite;
  if (invite) invite->require_valid(world.clock.now());
  JoinObserver observer(executor, request, user, std::move(method));
  Locked<JoinPlan> locked{
      nullptr, source == Source::files ? observer.plan_offline() : as_refusal(world, [&] { return observer.plan(); })};
  auto& plan = locked.plan;
  if (source == Source::cluster && contains(selected, "preflight")) preflight(executor, observer, plan, request.phases);
  if (source == Source::cluster && joins) {
    locked = plan_under_lock(executor, observer, plan, selected);
  } else {
    const bool writes = contains(selected, "control-plane-prepare/certs") ||
                        (contains(selected, "control-plane-prepare/download-certs") && plan.has_offered_ca);
    if (writes && !joins && executor.can_check_host(plan.rendered.machine))
      executor.attempt([&] { observer.add_certificates(plan); });
    if (joins && plan.rendered.settings.has("initial-cluster")) {
      world.events.note(
          "the cluster is not asked, so initial-cluster lists only the members that the files name; a real join lists "
          "them all");
    }
    add_join_steps(plan, selected);
  }
  run_steps(executor, locked, invite);
  if (executor.intent().reach != Intent::Reach::nothing) close_open_keys(executor, plan.rendered.needs.directory);
  return joins ? report_on(executor, plan.rendered.member()) : JoinReport{};
}

}  // namespace

JoinReport join(const World& world, const JoinRequest& request) {
  const auto selected = select_phases(request.phases, join_phases());
  const auto& only = request.phases.only;
  const auto user = layers::read_user_config(world.files, request.config, config::Node::Kind::join);
  const auto controls = controls_for(request.phases, request.controls.with(user));
  if (only == timer_phase().name) {
    Executor executor(world, controls, {.command = "join"});
    begin_upkeep(executor, request.phases);
    return {};
  }
  require_control_plane(request, user);
  const auto joined_by = join_method_name(request.cluster, user);
  const bool joins = contains(selected, "etcd-join");
  const bool only_makes_certificates = only == "control-plane-prepare/certs" ||
                                       (only == "control-plane-prepare/all" && joined_by == srv_method_name(user));
  // As the manual says, a dry run that is given the cluster's config and no endpoint asks no cluster.
  const bool is_offline = (controls.dry_run || only_makes_certificates) && user.has_cluster_file() &&
                          request.cluster.endpoint.empty() && request.cluster.endpoints.empty();
  if (!is_offline) raise_file_problems(user, world.facts());
  const auto reach = joins ? Intent::Reach::node : only == "preflight" ? Intent::Reach::nothing : Intent::Reach::files;
  Executor executor(world, controls,
                    {.command = "join",
                     .reach = reach,
                     .inputs = joins ? digest_of_inputs(joined_by, user) : "",
                     .endpoints = named_members(request.cluster),
                     .needs_root = only == "preflight"});
  // Standard input can be read only once, and a file may be gone after a success.
  const auto& file = request.cluster.invite;
  const bool is_there = file == "-" || world.files.unrooted().exists(world.files.input_path(file));
  auto invite = read_invite(world, is_there && !executor.has_finished_rerun() ? file : "");
  JoinReport report;
  if (executor.has_finished_rerun() ||
      (joins && !is_offline && executor.can_check_host() && has_joined_already(executor, request, user, invite))) {
    report = report_on(executor, executor.observer.node().require_member());
  } else {
    if (!invite) invite = read_invite(world, file);
    auto method = is_offline ? read_offline_join_method(request.cluster, std::move(invite))
                             : read_join_method(world, request.cluster, std::move(invite), user, executor.timeout());
    report = run_phases(executor, request, user, std::move(method), is_offline ? Source::files : Source::cluster);
  }
  report_quietly(executor);
  if (joins && !is_offline) begin_upkeep(executor, request.phases);
  return report;
}

JoinReport join(Executor& executor, const JoinRequest& request, const UserConfig& user, JoinMethod method) {
  return run_phases(executor, request, user, std::move(method), Source::cluster);
}

JoinReport::Member describe_own_member(const World& world) {
  const auto node = Observer(world).node();
  const auto& member = node.require_member();
  return {member.name(), node.identity.member_id, node.identity.cluster_id, member.peer_urls(), member.client_urls()};
}

}  // namespace etcdboot::phases
