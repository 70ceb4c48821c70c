#include "phases/keys/timeline.hpp"

namespace etcdboot::phases {

Timeline::Timeline(const Observer& observer, const backup::HistoryName& history, TrustedStore* store,
                   const backup::At& from) {
  observer.world.if_possible("", [&] {
    const auto node = observer.node(OnDamage::pass_over);
    if (node.identity.cluster_id != history.cluster_id) return;
    // A mark has the second in which it was read.
    for (const auto& mark : node::load_upkeep(observer.world.files, node.identity).database.marks)
      marks_.push_back({mark.time + 1, mark.revision});
  });
  if (store == nullptr) return;
  const auto& chain = chain_.emplace(StoredChain{store->store, store->trust.signers, history});
  const auto base = chain.base_for(from);
  if (base) marks_.push_back(base->moment);
  segments_ = chain.list_since(base ? base->snapshot.time : 0);
}

backup::Moment Timeline::at(std::time_t time) const {
  backup::Moment last;
  for (const auto& mark : marks_) {
    if (mark.time <= time && mark.revision > last.revision) last = mark;
  }
  return chain_ ? chain_->moment_at(time, last, segments_) : last;
}

std::time_t Timeline::time_of(std::uint64_t revision) const {
  std::time_t first = 0;
  const auto take = [&](const backup::Moment& moment) {
    if (moment.revision >= revision && (first == 0 || moment.time < first)) first = moment.time;
  };
  for (const auto& mark : marks_) take(mark);
  for (const auto& segment : segments_) take(backup::end_of(segment));
  return first;
}

std::unique_ptr<TrustedStore> open_store_if_any(const World& world, SnapshotFetcher& fetcher,
                                                const backup::HistoryName& history) {
  try {
    return fetcher.open_for(history);
  } catch (const Error& error) {
    world.cancellation.check();
    if (error.id() != ProblemId::no_backup_store)
      world.events.warn(std::string("what only the backup store knows is left out: ") + error.what());
    return nullptr;
  }
}

}  // namespace etcdboot::phases
