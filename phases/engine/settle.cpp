// The executor's first job: the work that an earlier command left unfinished.

#include "phases/engine/executor.hpp"

namespace etcdboot::phases {
namespace {

constexpr Duration brief_try = 10s;

}  // namespace

std::optional<node::Journal> Executor::read_journal() const {
  try {
    return node::load_journal(world.files);
  } catch (const Error&) {
    if (intent_.on_unfinished == OnUnfinished::settle_or_refuse) throw;
    return std::nullopt;
  }
}

void Executor::settle() {
  if (!node::has_journal(world.files)) return;
  const auto journal = read_journal();
  if (!journal) return;
  const auto work = "the " + node::command_of(*journal) + " that was cut short";
  if (!is_live()) return world.events.warn("under --rootfs nothing is done about " + work);
  const bool is_same = is_rerun(*journal, intent_);
  const bool may_go_on = intent_.on_unfinished != OnUnfinished::settle_or_refuse;
  const auto given_timeout = controls().given_timeout;
  if (may_go_on && !is_same) controls().given_timeout = std::min(timeout(), brief_try);
  try {
    const auto operation = world.resume(*this, *journal);
    const auto standing = operation->progress();
    const auto settlement = decide_settlement(operation->record(), standing, intent_);
    if (settlement == Settlement::finish || settlement == Settlement::undo) {
      const bool finishes = settlement == Settlement::finish;
      run((finishes ? "first finish " : "first undo ") + work, [&] {
        world.events.step((finishes ? "finishing " : "undoing ") + work);
        carry_out(*operation, settlement);
        has_finished_rerun_ = finishes && is_same;
      });
    } else if (settlement == Settlement::drop) {
      housekeeping([&] {
        world.events.step("dropping " + work + ", as the node has been changed since");
        close_journal();
      });
    }
  } catch (const Error& error) {
    world.cancellation.check();
    const bool has_failed_itself = is_same && !intent_.inputs.empty();
    if (!may_go_on && !controls().dry_run && (has_failed_itself || node::has_journal(world.files))) {
      if (is_same) throw;
      throw error.followed_by("`etcdboot " + intent_.command + "` was not begun, because of " + work)
          .as(Exit::preflight);
    }
    for (const auto& problem : error.problems()) world.events.warn(work + ": " + problem.what);
  }
  controls().given_timeout = given_timeout;
}

void Executor::carry_out(Operation& operation, Settlement settlement) {
  if (settlement == Settlement::finish) {
    go_forward(operation, std::nullopt);
  } else {
    const HoldCancellation hold(world.cancellation);
    try {
      operation.undo();
    } catch (const Error& error) {
      if (!node::has_journal(world.files)) throw;
      throw error.followed_by("undoing the " + node::command_of(operation.record()) + " is not finished",
                              way_on_from_undo);
    }
    close_journal();
  }
  const auto record = operation.record();
  if (!std::holds_alternative<node::RestoreRecord>(record) && !std::holds_alternative<node::ResetRecord>(record))
    free_own_lock();
}

// Freeing the lock spares the next node the wait for its lease to expire.
void Executor::free_own_lock() const {
  world.if_possible("the lock, if this node has it, ends by itself: ",
                    [&] { cluster::free_abandoned_lock(Observer(world).client(), guard_->node_id()); });
}

}  // namespace etcdboot::phases
