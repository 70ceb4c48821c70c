#include "phases/adopt/operation.hpp"

#include "lib/cluster/reports.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/steps/leadership.hpp"
#include "phases/steps/node_files.hpp"
#include "phases/steps/timer.hpp"
#include "phases/steps/waits.hpp"

namespace etcdboot::phases {
namespace {

// The way forward of `adopt` is the way back of `adopt --undo`.
class AdoptOperation : public RecordedOperation<node::AdoptRecord> {
 public:
  AdoptOperation(Executor& executor, node::AdoptRecord record)
      : RecordedOperation(executor, std::move(record)),
        service_(record_.next.former.service),
        handover_(handover_of(world_, service_)),
        ours_(world_.saved_member(record_.our_member)),
        theirs_(world_.saved_member(record_.next.former.member)) {}

  Progress progress() override {
    const auto installed = world_.supervisor.installed();
    if (installed && installed != record_.our_member) return Progress::superseded;
    // A later command has no lock, and must stop no member that serves. So the unit that has the member now keeps it,
    // also in the middle of a rollback.
    const bool is_ours = installed && !handover_.inspect().is_active;
    return is_ours != record_.gives_back ? Progress::committed : Progress::undoable;
  }

  bool is_undone_on_failure() override { return !has_worked_; }

  std::vector<Part> parts() override {
    const auto start = [this] {
      auto starting = start_under(record_.gives_back ? Side::theirs : Side::ours);
      starting.await_healthy(executor_.timeout());
      if (starting.status().member_id != record_.next.member_id)
        throw Error("etcd has come up as another member, " + etcd::to_string(starting.status().member_id));
      has_worked_ = true;
      world_.events.step(ours_.name() + " is healthy on etcd " + starting.status().version);
    };
    return {start, [this] { settle_on(record_.gives_back ? Side::theirs : Side::ours); }};
  }

  std::string undo() override {
    const auto side = record_.gives_back ? Side::ours : Side::theirs;
    auto starting = start_under(side);
    settle_on(side);
    try {
      starting.await_alive(std::max<Duration>(executor_.timeout(), 1min));
    } catch (const Error& error) {
      executor_.close_journal();
      throw error.followed_by("the member is set to start under " + name_of(side) + " as before, and does not serve");
    }
    return "rolled back: the member runs under " + name_of(side) + " as before";
  }

  Problem what_stays() const override {
    return {{}, "the member serves, and the work is not finished", "run the same command again"};
  }

 private:
  enum class Side { ours, theirs };

  std::string name_of(Side side) const { return side == Side::ours ? "etcdboot's unit" : service_; }

  StartingMember start_under(Side side) {
    world_.events.step("starting " + ours_.name() + " under " + name_of(side));
    if (side == Side::theirs) {
      if (record_.gives_back) handover_.enable();
      handover_.give_back(executor_.timeout());
      return {world_, handover_.theirs(), theirs_};
    }
    handover_.take(ours_, record_.priorities);
    world_.supervisor.member().start(ours_);
    return {world_, world_.supervisor.member(), ours_};
  }

  void settle_on(Side side) {
    if (side == Side::ours) {
      handover_.guard();
      return save_member_state(world_, record_.next, ours_, {});
    }
    if (record_.gives_back) {
      end_upkeep(world_);
      // The others would take the report for that of a member which their rollouts reach.
      world_.if_possible("", [&] {
        auto client = own_client(world_, theirs_);
        cluster::erase_report(client, record_.next.member_id);
      });
    }
    node::clear_state(world_.files);
    handover_.release();
  }

  std::string service_;
  supervisor::Handover handover_;
  member::Spec ours_;
  member::Spec theirs_;
  bool has_worked_ = false;
};

}  // namespace

supervisor::Handover handover_of(const World& world, const std::string& service) {
  return {world.files, world.system, world.clock, world.transport, world.events, service};
}

void swap_units(Executor& executor, const node::AdoptRecord& record, cluster::Lock* lock) {
  if (lock != nullptr) {
    // The snapshot may have taken long.
    const auto survey = executor.observer.survey(executor.timeout());
    const auto id = record.next.member_id;
    executor.require(survey.is_confirmed() ? check_restart(survey, id) : check_quorum(survey));
    hand_over_leadership(executor, survey, id, check_restart);
    auto endpoints = survey.endpoints(id);
    append(endpoints, survey.endpoints());
    lock->use(endpoints);
    lock->confirm();
  }
  AdoptOperation operation(executor, record);
  executor.execute(operation);
}

std::unique_ptr<Operation> resume(Executor& executor, const node::AdoptRecord& record) {
  return std::make_unique<AdoptOperation>(executor, record);
}

}  // namespace etcdboot::phases
