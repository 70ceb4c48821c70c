#include "phases/maintain/database.hpp"

#include <fmt/format.h>

#include "phases/checks/clock.hpp"
#include "phases/checks/room.hpp"
#include "phases/defrag/steps.hpp"
#include "phases/maintain/plan_compaction.hpp"

namespace etcdboot::phases {
namespace {

// A pass leaves a third of the quota free. To fill that in the timer's minute takes more than this step in this time.
constexpr auto watch_time = 20s;
std::uint64_t step_of(std::uint64_t quota) { return quota / 10; }

std::uint64_t difference(std::uint64_t left, std::uint64_t right) {
  return std::max(left, right) - std::min(left, right);
}

bool has_retention(const NodeView& node, const cluster::Survey& survey, const SharedView& shared) {
  return sets_retention(node.require_member()) || std::ranges::any_of(survey.members, [&](const auto& health) {
           const auto* report = shared.report_of(health.member.id);
           return health.member.id != node.identity.member_id && report != nullptr && report->sets_retention;
         });
}

void clear_own_alarm(Executor& executor, etcd::Client& member, etcd::Id id, std::uint64_t quota) {
  if (!has_margin(member.status().database_size, quota)) return;
  member.clear({id, etcd::Alarm::no_space});
  executor.world.events.step("cleared this member's NOSPACE alarm");
}

}  // namespace

bool await_more_load(Executor& executor, DatabaseLoad load) {
  if (load.quota == 0) return false;
  auto member = executor.observer.client().at({load.endpoint});
  const auto has_changed = [&] {
    const auto in_use = member.status().database_in_use;
    load.in_use = std::min(load.in_use, in_use);  // Another node may have compacted.
    return in_use - load.in_use >= step_of(load.quota) || member.alarms().size() != load.alarms;
  };
  const auto is_due = [&] {
    bool result = false;
    executor.world.if_possible("", [&] { result = has_changed(); });
    return result;
  };
  return poll_until(executor.world.clock, watch_time, is_due, 200ms);
}

std::optional<etcd::Client> DatabaseUpkeep::own_client(Executor& executor) const {
  const auto* own = survey_.find(node_.identity.member_id);
  if (own == nullptr || !own->is_healthy() || !own->is_voter()) return std::nullopt;
  return executor.observer.client().at({own->endpoint});
}

void DatabaseUpkeep::compact(Executor& executor, const SharedView& shared, std::uint64_t saved) {
  const auto& world = executor.world;
  auto own = own_client(executor);
  if (!own) return;
  auto& member = *own;
  const auto id = node_.identity.member_id;
  const auto metrics = member.metrics();
  const auto& health = *survey_.find(id);
  const auto quota = known_quota(id, metrics, node_);
  const auto in_use = health.status->database_in_use;
  load_ = {health.endpoint, quota, in_use, survey_.alarms.size(),
           !survey_.alarms.empty() || difference(in_use, note_.in_use) >= step_of(quota)};
  note_.compacted = std::max(note_.compacted, metrics.compacted);
  const auto& peer_tls = executor.observer.cluster().leads.peer_tls;
  const auto peers = etcd::ask_peers(world.network(), survey_.only_healthy().peer_urls(id), peer_tls);
  const auto client_tls = credentials_for(world, node_.certificates, node_.member).client;
  trusts_clock_ =
      check_clock_agrees(etcd::read_clocks(world.network(), peers, survey_.endpoints(id), client_tls)).empty();
  const auto alarms = std::ranges::count(survey_.alarms, etcd::Alarm::no_space, &etcd::Alarm::type);
  // Under a CORRUPT alarm the history is evidence.
  if (static_cast<std::size_t>(alarms) != survey_.alarms.size()) return;

  const auto compaction = etcd::retrying(member, 3s, [&] {
    return plan_compaction({.status = member.status(),
                            .quota = load_.quota,
                            .is_full = alarms != 0,
                            .note = note_,
                            .now = trusts_clock_ ? std::optional(world.clock.now()) : std::nullopt,
                            .has_retention = has_retention(node_, survey_, shared),
                            .api_server_compacted_at = member.get(etcd::api_server_compaction_key).revision,
                            .saved = saved});
  });
  if (compaction.revision == 0) return;
  executor.run(fmt::format("drop the history before revision {}, {}", compaction.revision, compaction.reason), [&] {
    compact_history(executor, member, compaction.revision);
    note_.compacted = compaction.revision;
    has_compacted_ = true;
    // etcd counts the freed pages as in use for a few more commits, which would hide the growth from the next pass.
    for (int commit = 0; commit < 4; ++commit) {
      world.if_possible("", [&] { member.revoke_lease(member.grant_lease(5s)); });
      world.clock.pause(120ms);  // It commits every 100 ms.
    }
    await_compaction(executor, member);
  });
}

void DatabaseUpkeep::defragment(Executor& executor) {
  const auto& world = executor.world;
  const auto id = node_.identity.member_id;
  const auto* health = survey_.find(id);
  if (health == nullptr || !health->status) return;
  const auto free = [&] { return world.files.free_space(node_.data.directory); };
  note_.lacks_room = !check_defrag_room("", *health->status, free()).empty();

  auto& access = executor.observer.cluster();
  const auto plan_for = [&](cluster::Survey survey) {
    return plan_timed_defrag(std::move(survey), {id, load_.quota, free(), note_, world.clock.now()});
  };
  const auto draft = plan_for(has_compacted_ ? access.survey() : survey_);
  executor.require(draft.findings);
  if (node_.journal || draft.steps.empty() || cluster::lock_holder(access.client)) return;

  const auto name = health->member.label();
  const auto locked = executor.plan_under_lock(access.client, "the defrag of " + name, Executor::UnderAlarm::go_on,
                                               [&] { return plan_for(access.survey()); });
  const auto& plan = locked.plan;
  executor.run(plan, [&](const DefragAction& action) {
    const auto& own = plan.members.front();
    if (action.kind == DefragAction::Kind::clear_alarm) {
      auto member = access.client.at({own.endpoint});
      return clear_own_alarm(executor, member, id, load_.quota);
    }
    if (locked.lock) locked.lock->use(plan.survey.endpoints(id));
    locked.confirm();
    const auto size = phases::defragment(executor, plan.survey, own);
    note_.defragmented = {world.clock.now(), note_.compacted};
    world.events.step(fmt::format("defragmented {}, whose database now has {}", name, text::format_size(size)));
  });
}

void DatabaseUpkeep::take_notes(Executor& executor) {
  auto member = own_client(executor);
  if (!member) return;
  const auto status = member->status();
  if (trusts_clock_) add_mark(note_, status.revision, executor.world.clock.now());
  // A quiet pass should not rewrite its notes for a page or two.
  if (note_.in_use == 0 || difference(status.database_in_use, note_.in_use) > load_.quota / 100)
    note_.in_use = status.database_in_use;
}

}  // namespace etcdboot::phases
