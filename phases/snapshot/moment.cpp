#include "phases/snapshot/moment.hpp"

#include <fmt/core.h>

#include "lib/etcd/fold.hpp"
#include "lib/etcd/rows.hpp"
#include "phases/snapshot/segments.hpp"

namespace etcdboot::phases {
namespace {

UnpackedSnapshot fold_into(const World& world, Unpacker& unpacker, const SnapshotView& base,
                           const backup::Moment& moment, const etcd::Changes& later, const etcd::LeaseLives& lives) {
  try {
    const etcd::Bolt database(world.files.unrooted(), base.path);
    const etcd::Fold fold(database, moment.revision, later, lives);
    auto scratch = unpacker.make_scratch();
    scratch->require_room(fold.size());
    const auto path = scratch->path("folded");
    etcd::SnapshotFile written;
    scratch->write(path, [&](host::Writer& file) {
      std::uint64_t done = 0;
      written = fold.write([&](std::string_view bytes) {
        world.cancellation.check();
        file.append(bytes);
        world.events.progress(done += bytes.size(), fold.size());
      });
    });
    auto view = observe_database(world, path);
    view.file = written;
    view.origin = base.origin;
    view.time = moment.time;
    if (base.history.name.cluster_id != 0) view.set_cluster(base.history.name.cluster_id);
    return {std::move(view), std::move(scratch)};
  } catch (const Error& error) {
    world.cancellation.check();
    throw error.followed_by("without that, the one that can be reached is " + base.moment().str(),
                            fmt::format("--at {} takes that", base.contents.revision));
  }
}

// A pass that was killed leaves a segment with no signature, which a later one covers again.
std::uint64_t last_listed(const World& world, const StoredChain& chain, const std::vector<backup::Segment>& segments,
                          std::uint64_t revision) {
  const auto is_signed = [&](const backup::Segment& each) {
    return chain.store.listing().contains(backup::signature_name(each.name()));
  };
  if (const auto last = backup::furthest(segments, is_signed)) revision = std::max(revision, last->last);
  if (const auto more = backup::furthest(segments, [&](const auto& each) { return each.last > revision; })) {
    world.events.warn(fmt::format("the changes after revision {} are passed over: {} has no signature", revision,
                                  chain.store.settings().place_of(more->name())));
  }
  return revision;
}

// What a later pass has saved shows that nothing is missing between the moment that is found and the time.
std::uint64_t revision_at_time(const StoredChain& chain, const backup::Moment& start,
                               const std::vector<backup::Segment>& segments, std::time_t time) {
  const auto moment = chain.moment_at(time, start, segments);
  const auto goes_on = [&, is_sound = chain.soundness()](const backup::Segment& each) {
    return backup::end_of(each).time > time && each.first - 1 <= moment.revision && each.last >= moment.revision &&
           is_sound(each);
  };
  const auto is_unchanged = [&](const backup::Base& each) {
    return each.moment.time > time && each.moment.revision == moment.revision;
  };
  if (moment.time == time || std::ranges::any_of(segments, goes_on) || chain.find_base(is_unchanged))
    return moment.revision;
  throw out_of_reach("the store does not tell what the cluster held at " + text::format_time(time), moment);
}

}  // namespace

UnpackedSnapshot go_back_within(const World& world, Unpacker& unpacker, UnpackedSnapshot base, const backup::At& at) {
  const auto [oldest, last] = etcd::revisions_in(etcd::Bolt(world.files.unrooted(), base.view.path));
  if (at.revision == last) return base;
  if (at.revision < oldest || at.revision > last) {
    throw out_of_reach(fmt::format("{} has the revisions from {} to {}, and {}", base.view.origin, oldest, last,
                                   at.revision == 0 ? "no times for them" : "not " + std::to_string(at.revision)),
                       base.view.moment());
  }
  return fold_into(world, unpacker, base.view, {0, at.revision}, [](const etcd::OnChange& /*visit*/) {}, {});
}

UnpackedSnapshot go_on_from(const World& world, const StoredChain& chain, Unpacker& unpacker,
                            const backup::Snapshot& stored, UnpackedSnapshot base, const std::optional<backup::At>& at,
                            std::uint64_t limit) {
  const auto start = base.view.moment();
  if (at && (at->is_before(start) || at->revision == start.revision))
    return go_back_within(world, unpacker, std::move(base), *at);
  const auto segments = chain.list_since(stored.time);
  const auto revision = !at                 ? std::min(limit, last_listed(world, chain, segments, start.revision))
                        : at->revision != 0 ? at->revision
                                            : revision_at_time(chain, start, segments, at->time);
  if (revision <= start.revision) return base;
  world.events.step(fmt::format("fetching the changes after its revision {}, up to {}", start.revision, revision));
  SegmentFetcher later(world, chain, unpacker, segments, start,
                       etcd::digest_of_last(etcd::Bolt(world.files.unrooted(), base.view.path)));
  later.advance_to(revision);
  // Of two segments that have the revision, the earlier tells its time better.
  auto moment = later.reached();
  for (const auto& each : segments) {
    if (each.first <= revision && revision <= each.last && backup::end_of(each).time < moment.time &&
        chain.soundness()(each))
      moment.time = backup::end_of(each).time;
  }
  return fold_into(
      world, unpacker, base.view, moment, [&](const etcd::OnChange& visit) { later.for_each_change(visit); },
      later.lease_lives());
}

backup::Snapshot find_snapshot_for(StoredChain chain, const cluster::History& history, const backup::At& at) {
  std::optional<backup::Moment> first;
  for (auto fork = history.forks.begin();; chain.history = (fork++)->parent) {
    if (const auto base = chain.base_for(at)) return base->snapshot;
    chain.find_base([&](const backup::Base& each) {
      if (chain.store.is_sound(each.snapshot.name(), chain.signers)) first = each.moment;
      return false;
    });
    if (fork == history.forks.end() || !at.is_before({fork->time, fork->revision + 1})) break;
  }
  throw Error(Exit::preflight, ProblemId::out_of_reach,
              fmt::format("{} has no signed snapshot from before {}{}", chain.store.settings().to, at.str(),
                          first ? "; the first that can be reached is " + first->str() : ""),
              "`etcdboot snapshot list` shows what it has; --history chooses another history");
}

}  // namespace etcdboot::phases
