// How the executor carries a plan out, or only prints it.

#include <utility>

#include "phases/checks/cluster.hpp"
#include "phases/engine/executor.hpp"

namespace etcdboot::phases {

void Executor::approve(const Decision& decision, const Strings& changes) {
  check([&] { return decision.findings; });
  auto sorted = changes;  // An election may change their order or add a step, which needs no new consent.
  std::erase(sorted, moving_leadership);
  std::ranges::sort(sorted);
  const auto consent = decision.question + decision.notice + text::join(sorted, "\n");
  if (contains(agreed_, consent)) return;
  if (!decision.notice.empty()) world.events.note(decision.notice);
  const bool asks = !controls().dry_run && !controls().force && !decision.question.empty();
  if (asks && !world.events.confirm(decision.question))
    throw Error(Exit::preflight, ProblemId::not_confirmed,
                world.ledger.has_changed ? "not confirmed, so nothing more was changed"
                                         : "not confirmed, so nothing was changed",
                "answer yes, or pass --force");
  agreed_.push_back(consent);
}

void Executor::permit(std::atomic<bool>* was_used, const std::function<void()>& work) const {
  struct PermissionsGuard {
    Permissions& permissions;
    Permissions before;
    ~PermissionsGuard() { permissions = before; }
  };
  const PermissionsGuard guard{world.permissions, std::exchange(world.permissions, {true, is_live(), was_used})};
  work();
}

void Executor::run(const Strings& names, const std::function<void()>& work) {
  auto& ledger = world.ledger;
  if (world.permissions.was_used == nullptr) append(ledger.steps, names);
  if (controls().dry_run) return run_unchanging(names, work);
  if (intent_.reach == Intent::Reach::node) claim_node();
  permit(&ledger.has_changed, work);
  ledger.has_changed = true;  // A step that only has the supervisor start or stop etcd is a change too.
}

void Executor::run_unchanging(const Strings& names, const std::function<void()>& work) {
  for (const auto& name : controls().dry_run ? names : Strings()) world.events.step("would " + name);
  housekeeping(work);
}

void Executor::housekeeping(const std::function<void()>& work) const {
  if (!controls().dry_run) permit(nullptr, work);
}

void Executor::save_state(const node::State& state) {
  housekeeping([&] {
    claim_node();
    node::save_state(world.files, state);
  });
}

void Executor::expect(std::optional<NodeView> node) {
  if (node) node->is_expected = true;
  if (controls().dry_run) world.ledger.expected_node = std::move(node);
}

Error final_error(const Error& error, const Ledger& ledger) {
  return ledger.has_changed ? error.as(Exit::failed) : error;
}

}  // namespace etcdboot::phases
