#include "phases/init/operation.hpp"

#include <fmt/core.h>

#include "lib/cluster/stored_config.hpp"
#include "lib/cluster/trust.hpp"
#include "lib/layers/node_layer.hpp"
#include "phases/steps/announce.hpp"
#include "phases/steps/restart_lock.hpp"
#include "phases/steps/waits.hpp"
#include "phases/views/shared.hpp"

namespace etcdboot::phases {
namespace {

class InitOperation : public RecordedOperation<node::InitRecord> {
 public:
  InitOperation(Executor& executor, node::InitRecord record, std::vector<Part> parts)
      : RecordedOperation(executor, std::move(record)), parts_(std::move(parts)) {}

  std::vector<Part> parts() override { return parts_; }

  Progress progress() override {
    if (const auto installed = world_.supervisor.installed())
      return installed == record_.member ? Progress::committed : Progress::superseded;
    const bool has_run = observe_data(world_, world_.saved_member(record_.member)).wal.may_hold_history();
    return has_run ? Progress::committed : Progress::undoable;
  }

  std::string undo() override { return "no etcd is set to start here, and nothing was founded"; }

  Problem what_stays() const override {
    return {Origin(),
            "init is not finished; the " + world_.saved_member(record_.member).definition() +
                " and the data stay, since this member may have voted",
            "run `etcdboot init` again to go on, or `etcdboot reset --local` to give up"};
  }

 private:
  std::vector<Part> parts_;
};

void require_founders(Executor& executor, const cluster::Survey& survey, const net::Urls& expected) {
  if (expected.empty()) return;
  const auto members = survey.peer_urls();
  try {
    executor.require(check_founders(members, expected, executor.world.resolver.resolve_hosts({members, expected})));
  } catch (const Error& error) {
    throw error.as(Exit::failed);  // The member runs, whoever has started it.
  }
}

}  // namespace

std::unique_ptr<Operation> found_operation(Executor& executor, node::InitRecord record,
                                           std::vector<Operation::Part> parts) {
  return std::make_unique<InitOperation>(executor, std::move(record), std::move(parts));
}

std::unique_ptr<Operation> resume(Executor& executor, const node::InitRecord& record) {
  const auto finish = [&executor, record] {
    const auto& world = executor.world;
    await_founders(executor, world.saved_member(record.member), record.founders);
    if (record.next.stored_config.empty()) return;
    const auto stored = store_first_config(executor, record.next.stored_config);
    auto state = node::load_state(world.files);
    state.stored_config = stored;
    state.lags_stored_config = stored != record.next.stored_config;
    // The layer is what the node adds to the config that it meant to store.
    if (stored == record.next.stored_config) state.layer = record.next.layer;
    executor.save_state(state);
  };
  return found_operation(executor, record, {finish});
}

void start_founder(Executor& executor, const render::Plan& plan, const Founders& founders) {
  const auto& world = executor.world;
  const auto& member = plan.member();
  auto& service = world.supervisor.member();
  const auto installed = world.supervisor.installed_member();
  const auto is_empty = [&] { return !observe_data(world, member).wal.may_hold_history(); };
  const auto runs = [&] {
    return installed && installed->text() == member.text() && observe_data(world, member).is_open.is_yes();
  };
  world.supervisor.fetch_program(member, supervisor::OnMissing::go_on, executor.timeout());
  if (!founders.others.empty() && is_empty()) {
    service.stop(installed.value_or(member), supervisor::Service::Stop::for_good, executor.timeout());
    if (is_empty()) hold_roll_call(executor, plan, founders);
  } else if (installed && !runs()) {
    const auto lock = is_empty() ? nullptr : lock_for_restart(executor, member);
    if (!runs()) service.restart(*installed, member, supervisor::Service::Restart::quickly, executor.timeout());
  }
  service.start(member);
}

cluster::Survey await_all_voters(const Executor& executor, etcd::Client& client,
                                 bool (*is_ready)(const cluster::MemberHealth&)) {
  cluster::Survey survey;
  executor.await_others([&]() -> std::optional<Pending> {
    survey = cluster::take_survey(client, {client.tls()});
    if (survey.failure && !survey.failure->is_passing()) throw etcd::Failure(*survey.failure);
    if (!survey.is_confirmed())
      return Pending{"the cluster to answer", 0, 0, survey.failure ? survey.failure->what() : survey.faults()};
    Strings late;
    for (const auto& health : survey.members) {
      if (health.is_voter() && !is_ready(health)) late.push_back(health.member.name_or_host());
    }
    if (late.empty()) return std::nullopt;
    executor.world.clock.pause(200ms);
    return Pending{"the other founders: " + text::join(late, ", "), 1, survey.members.size() - late.size(),
                   survey.faults(), "run `etcdboot init` there; then run it here again, and it goes on"};
  });
  return survey;
}

void await_founders(Executor& executor, const member::Spec& member, const net::Urls& expected) {
  const auto& world = executor.world;
  world.supervisor.member().start(member);
  StartingMember starting(world, world.supervisor.member(), member);
  executor.await_others([&] { return starting.unhealthy(); });
  const auto status = starting.status();
  const auto note = [&](const cluster::Survey& survey) {
    auto state = node::load_state(world.files);
    if (state.member_id == 0 && member.may_found()) require_founders(executor, survey, expected);
    layers::note_membership(state, survey, status.member_id);
    state.member = member.text();
    executor.save_state(state);
  };
  note(await_all_voters(executor, starting.client(), [](const cluster::MemberHealth&) { return true; }));
  note(await_all_voters(executor, starting.client(),
                        [](const cluster::MemberHealth& each) { return each.member.has_started(); }));
  world.events.step(fmt::format("etcd {} is healthy as member {} of cluster {}", status.version,
                                etcd::to_string(status.member_id), etcd::to_string(status.cluster_id)));
}

std::string store_first_config(Executor& executor, const std::string& yaml) {
  const auto& world = executor.world;
  const auto node = executor.observer.node();
  auto client = access_cluster(world, node).client;  // Whatever --endpoints the settling command has.
  const auto signer = signing_pair(world, node);
  // Only the first founder's upload counts. Later ones, and init at a later boot, must not undo a `config upload`.
  auto stored = etcd::retrying(client, executor.timeout(), [&] {
    if (const auto none = client.get(cluster::config_key); none.revision == 0)
      client.put_if(cluster::config_key, 0, cluster::sign_config(yaml, signer, none));
    if (const auto trust = cluster::own_trust(node.certificates); trust.order != 0)
      client.put_if(cluster::trust_key, 0, trust.text);
    return read_stored_config(client);
  });
  if (stored == yaml) world.events.step("the cluster-wide config is stored in etcd");
  if (stored != yaml)
    world.events.warn(
        "etcd holds another cluster-wide config already, which stays; `etcdboot config upload` changes it");
  return stored;
}

}  // namespace etcdboot::phases
