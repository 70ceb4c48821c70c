#include "phases/snapshot/capture.hpp"

#include <fmt/core.h>

#include "lib/backup/retention.hpp"
#include "lib/etcd/auth.hpp"
#include "lib/etcd/change_file.hpp"
#include "lib/etcd/live.hpp"
#include "lib/text/encoding.hpp"
#include "phases/checks/backups.hpp"

namespace etcdboot::phases {
namespace {

// etcd's work for a watch grows with the square of its backlog. Beyond this a snapshot costs it less.
constexpr std::uint64_t longest_backlog = 100'000;

// These bound the time and the room that a restore needs.
bool is_overgrown(const backup::Base& base, const std::vector<backup::Segment>& segments,
                  const backup::Listing& listing) {
  constexpr std::size_t most_segments = 2500;
  std::uint64_t bytes = 0;
  for (const auto& each : segments) bytes += listing.at(each.name());
  return segments.size() > most_segments || bytes > std::max<std::uint64_t>(4 * base.snapshot.size, 256'000'000);
}

}  // namespace

Capture::Capture(const World& world, BackupWriter& writer, const etcd::Client& client, const cluster::Survey& survey,
                 etcd::Id own_member)
    : world_(world),
      writer_(writer),
      chain_{writer.store(), writer.signers(), writer.history()},
      member_(choose_reading_member(client, survey, own_member)),
      now_(world.clock.now()) {
  const auto base = newest_base(std::numeric_limits<std::time_t>::max());
  if (!base) {
    result_.need = "the store has no snapshot that changes can follow";
    return;
  }
  result_.base_time = base->snapshot.time;
  find_starts(*base, survey);
  skip_lost_starts();
}

std::optional<backup::Base> Capture::newest_base(std::time_t until) const {
  try {
    return chain_.find_base([&](const backup::Base& each) {
      return each.snapshot.time < until && !backup::is_from_the_future(each.snapshot.time, now_);
    });
  } catch (const Error& error) {
    if (error.id() != ProblemId::backup_archived) throw;
    return std::nullopt;
  }
}

Capture::Start Capture::start_after(const std::string& name, Start::Kind kind) const {
  const auto& end = chain_.store.signature(name)->end;
  return {end.revision, end.tag, kind};
}

void Capture::find_starts(const backup::Base& base, const cluster::Survey& survey) {
  auto segments = chain_.list_since(base.snapshot.time);
  // Only now, or another node may have saved a later revision meanwhile.
  member_.revision = member_.client.get("health").read_at;
  now_ = world_.clock.now();
  std::erase_if(segments, [&](const backup::Segment& each) { return !chain_.store.has_signed(each.name()); });
  const auto last = backup::end_of_chain(base, segments, chain_.soundness());
  const auto end = start_after(last ? last->name() : base.snapshot.name(), Start::Kind::end_of_chain);
  result_.revision = end.revision;
  if (member_.revision < end.revision) {
    result_.need = fmt::format("the cluster is at revision {}, and the store at {}", member_.revision, end.revision);
    return;
  }
  result_.need = is_overgrown(base, segments, chain_.store.listing()) ? "the changes outweigh the last one"
                                                                      : find_unseen_change(base, survey);

  const auto tip = backup::furthest(segments, chain_.soundness());
  // Another node may be pruning what came before.
  if (!tip || tip->last < end.revision) world_.if_possible("", [&] { find_early_start(base); });
  starts_.push_back(end);
  if (tip && tip->last > end.revision) starts_.push_back(start_after(tip->name(), Start::Kind::loose));
  starts_.push_back({member_.revision - 1});
}

void Capture::find_early_start(const backup::Base& base) {
  const auto before = newest_base(base.snapshot.time);
  if (!before) return;
  const auto last = backup::furthest(chain_.list_since(before->snapshot.time), chain_.soundness());
  const auto start = start_after(last ? last->name() : before->snapshot.name(), Start::Kind::early);
  if (start.revision < base.moment.revision) starts_.push_back(start);
}

std::string Capture::find_unseen_change(const backup::Base& base, const cluster::Survey& survey) {
  const auto& then = chain_.store.signature(base.snapshot.name())->end;
  const auto release = survey.version_of_all();
  if (release && !then.series.empty() && release->series() != then.series)
    return "the cluster now runs etcd " + release->series();
  result_.auth = etcd::read_auth_state(member_.client, release, then.auth);
  return result_.auth > then.auth ? "users or roles have changed" : "";
}

void Capture::drop_start(const std::string& why) {
  if (starts_.front().kind == Start::Kind::end_of_chain) result_.need = why;
  starts_.erase(starts_.begin());
}

void Capture::skip_lost_starts() {
  while (has_work()) {
    const auto revision = starts_.front().revision;
    if (member_.revision - revision > longest_backlog) {
      drop_start(fmt::format("there are over {} revisions after revision {}", longest_backlog, revision));
    } else if (!etcd::has_revision(member_.client, revision)) {
      drop_start(fmt::format("etcd has compacted the changes after revision {}", revision));
    } else {
      return;
    }
  }
  result_.is_present = !starts_.empty() && starts_.front().kind != Start::Kind::loose;
}

bool Capture::save_from(const Executor& executor, const Start& start) {
  const node::Scratch scratch(world_.files, world_.system);
  const auto path = scratch.path("changes");
  cluster::BackupSignature said;
  etcd::ChangesEnd end;
  etcd::RevisionDigest last(member_.revision);
  scratch.write(path, [&](host::Writer& file) {
    pki::Sha256 hash;
    etcd::ChangeWriter changes([&](std::string_view bytes) {
      scratch.require_room(bytes.size());
      file.append(bytes);
      hash.add(bytes);
      said.size += bytes.size();
    });
    const auto take = [&](const etcd::Change& change) {
      changes.add(change);
      last.add(change);
      if (const auto lease = change.lease(); lease != 0) end.lease_lives[lease] = 0;
    };
    end.follows = etcd::read_changes(member_.client, start.revision, member_.revision, executor.timeout(), take);
    for (auto& [lease, life] : end.lease_lives) life = member_.client.lease_life(lease);
    std::erase_if(end.lease_lives, [](const auto& each) { return each.second == 0; });
    changes.finish(end);
    said.sha256 = text::to_hex(hash.finish());
  });
  if (etcd::disagree(writer_.tag_of(end.follows), start.tag)) return false;

  // This host's clock may be behind that of the snapshot's.
  const backup::Segment segment{std::max(now_, result_.base_time),
                                chain_.history,
                                start.revision + 1,
                                member_.revision,
                                pki::random_hex(4),
                                !chain_.store.settings().recipients.empty()};
  said.name = segment.name();
  said.end = {segment.last, backup::end_of(segment).time, writer_.tag_of(last.result())};
  writer_.save_file(executor, said, scratch, path);
  world_.events.detail("saved " + chain_.store.settings().place_of(said.name));
  return true;
}

void Capture::save(const Executor& executor) {
  for (; has_work(); skip_lost_starts()) {
    const auto start = starts_.front();
    try {
      if (save_from(executor, start)) {
        if (start.kind == Start::Kind::loose) return;
        result_.revision = member_.revision;
        result_.is_present = true;
        return;
      }
      drop_start(fmt::format("revision {} is not the one that the store has", start.revision));
      if (start.kind != Start::Kind::early) starts_.clear();
    } catch (const etcd::Failure& failure) {
      if (failure.cause() != etcd::Cause::compacted) throw;
      drop_start(failure.what());
    }
  }
}

std::uint64_t save_changes_before_compaction(Executor& executor, const NodeView& node, const cluster::Survey& survey) {
  const auto& world = executor.world;
  auto& client = executor.observer.client();
  try {
    const auto shared = observe_shared(client, survey.cluster_id, node.certificates);
    if (shared.backup && shared.backup->is_continuous && check_worth_saving(survey).empty()) {
      auto store = open_backup_store(world, *shared.backup, {std::min<Duration>(executor.timeout(), 10s)});
      BackupWriter writer(world, store, node, cluster::read_history(client, survey.cluster_id), shared.trust,
                          shared.upload);
      if (!writer.can_sign()) throw Error("this host has no member's key");
      Capture capture(world, writer, client, survey, node.identity.member_id);
      capture.save(executor);
      if (capture.result().is_present) return capture.result().revision;
    }
  } catch (const Error& error) {
    world.cancellation.check();
    world.events.warn(std::string("the latest changes may not be in the backup store: ") + error.what());
  }
  return client.status().revision;
}

}  // namespace etcdboot::phases
