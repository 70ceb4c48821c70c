#include "phases/init/seal.hpp"

#include "lib/layers/node_layer.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/host.hpp"
#include "phases/init/operation.hpp"
#include "phases/steps/leadership.hpp"
#include "phases/steps/node_files.hpp"
#include "phases/steps/restart_lock.hpp"
#include "phases/steps/waits.hpp"

namespace etcdboot::phases {
namespace {

class SealOperation : public RecordedOperation<node::SealRecord> {
 public:
  /// `voters` is 0 for a seal that is resumed.
  SealOperation(Executor& executor, node::SealRecord record, int voters)
      : RecordedOperation(executor, std::move(record)), sealed_(world_.saved_member(record_.sealed)), voters_(voters) {}

  Progress progress() override {
    const auto installed = world_.supervisor.installed().value_or(record_.sealed);
    return installed == record_.unsealed ? Progress::undoable
           : installed == record_.sealed ? Progress::committed
                                         : Progress::superseded;
  }

  std::vector<Part> parts() override {
    return {[this] { restart(); }, [this] { await_sealed(); }};
  }

  std::string undo() override {
    return "the member is set to start as before, and is not sealed; run `etcdboot init phase seal`";
  }

  Problem what_stays() const override { return {{}, "the seal is not finished", "run `etcdboot init phase seal`"}; }

 private:
  void restart() {
    auto& service = world_.supervisor.member();
    const bool is_installed = world_.supervisor.installed() == record_.sealed;
    const auto is_open = [&] { return observe_data(world_, sealed_).is_open.is_yes(); };
    const auto lock = voters_ == 0 && !is_open() ? lock_for_restart(executor_, sealed_) : nullptr;
    const bool runs = is_open();
    if (runs && sealed_.terms().can_amend)
      return world_.supervisor.install(sealed_, supervisor::TakesEffect::at_next_start);
    if (runs && is_installed) return service.start(sealed_);
    if (voters_ == 1) world_.api_server.hold_for_outage();
    world_.events.step("restarting " + sealed_.name() + ", to seal it");
    service.restart(sealed_, sealed_, supervisor::Service::Restart::quickly, executor_.timeout());
  }

  void await_sealed() {
    save_member_state(world_, node::load_state(world_.files), sealed_, {});
    StartingMember(world_, world_.supervisor.member(), sealed_).await_healthy(executor_.timeout());
    world_.events.step(
        "sealed: on an empty disk this member now exits, and can neither vote nor found a second cluster");
  }

  member::Spec sealed_;
  int voters_;
};

struct SealChecks : Decision {
  cluster::Survey survey;
};

void note_survey(Executor& executor, const cluster::Survey& survey, etcd::Id id) {
  auto state = node::load_state(executor.world.files);
  layers::note_membership(state, survey, id);
  executor.save_state(state);
}

void execute_seal(Executor& executor, const member::Spec& installed, const cluster::Survey& survey) {
  SealOperation seal(executor, {installed.text(), sealed(executor.world.format(), installed).text()}, survey.voters());
  executor.execute(seal);
}

}  // namespace

void seal_founder(Executor& executor, const member::Spec& installed) {
  const auto& world = executor.world;
  executor.housekeeping([&] { world.supervisor.member().start(installed); });
  StartingMember running(world, world.supervisor.member(), installed);
  running.await_healthy(executor.timeout());
  const auto id = running.status().member_id;
  auto& client = executor.observer.connect(executor.observer.node()).client;
  // etcd reads the flag only as it starts. With no restart, neither the lock nor the others' health matters.
  if (installed.terms().can_amend) {
    const auto survey =
        await_all_voters(executor, client, [](const cluster::MemberHealth& each) { return each.member.has_started(); });
    note_survey(executor, survey, id);
    return execute_seal(executor, installed, survey);
  }
  const auto locked =
      executor.plan_under_lock(client, "the seal of " + installed.name(), Executor::UnderAlarm::refuse, [&] {
        auto findings = world.supervisor.check(installed, supervisor::Purpose::run_member);
        auto survey =
            await_all_voters(executor, client, [](const cluster::MemberHealth& each) { return each.is_healthy(); });
        append(findings,
               check_peers(observe_peers(world, survey.peers_to_reach(id), credentials_of(world, installed).peer)));
        return SealChecks{Decision{findings}, std::move(survey)};
      });
  const auto& survey = locked.plan.survey;
  note_survey(executor, survey, id);
  hand_over_leadership(executor, survey, id, check_restart);
  locked.lock->use(client.endpoints());
  locked.confirm();
  if (survey.voters() <= 2)
    world.events.step("the seal keeps etcd down for " +
                      world.supervisor.restart_traits(installed).outage(survey.voters()));
  execute_seal(executor, installed, survey);
}

std::unique_ptr<Operation> resume(Executor& executor, const node::SealRecord& record) {
  return std::make_unique<SealOperation>(executor, record, 0);
}

}  // namespace etcdboot::phases
