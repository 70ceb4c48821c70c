#include "phases/views/chain.hpp"

namespace etcdboot::phases {
namespace {

std::optional<backup::Base> as_base(cluster::SignedStore& store, const backup::Snapshot& snapshot) {
  const auto* signature = store.signature(snapshot.name());
  if (signature == nullptr || signature->end.revision == 0) return std::nullopt;
  return backup::Base{snapshot, {signature->end.time, signature->end.revision}};
}

}  // namespace

std::optional<backup::Base> StoredChain::find_base(const std::function<bool(const backup::Base&)>& fits) const {
  const auto all = backup::snapshots_in(store.listing());
  for (auto each = all.rbegin(); each != all.rend(); ++each) {
    auto base = each->history == history ? as_base(store, *each) : std::nullopt;
    if (base && fits(*base) && store.is_sound(each->name(), signers)) return base;
  }
  return std::nullopt;
}

std::optional<backup::Base> StoredChain::base_for(const backup::At& at) const {
  return find_base([&](const backup::Base& each) { return !at.is_before(each.moment); });
}

backup::SegmentTest StoredChain::soundness() const {
  return [*this](const backup::Segment& each) { return store.is_sound(each.name(), signers); };
}

backup::Moment StoredChain::moment_at(std::time_t time, const backup::Moment& start,
                                      std::vector<backup::Segment> segments) const {
  std::erase_if(segments, [&](const backup::Segment& each) {
    return backup::end_of(each).time > time || each.last <= start.revision;
  });
  const auto last = backup::furthest(std::move(segments), soundness());
  return last ? backup::end_of(*last) : start;
}

std::vector<backup::Span> observe_spans(const World& world, cluster::SignedStore& store) {
  std::map<std::string, std::vector<backup::Base>> histories;
  for (const auto& snapshot : backup::snapshots_in(store.listing())) {
    world.if_possible("", [&] {
      if (const auto base = as_base(store, snapshot)) histories[snapshot.history.str()].push_back(*base);
    });
  }
  std::vector<backup::Span> spans;
  for (const auto& [name, bases] : histories) {
    auto segments = store.list_segments({bases.front().snapshot.history, bases.front().snapshot.time});
    std::erase_if(segments, [&](const backup::Segment& each) { return !store.has_signed(each.name()); });
    append(spans, backup::spans_of(bases, std::move(segments)));
  }
  std::ranges::stable_sort(spans, {}, [](const backup::Span& each) { return each.from.time; });
  return spans;
}

}  // namespace etcdboot::phases
