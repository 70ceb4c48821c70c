#include "phases/keys/past.hpp"

#include <fmt/core.h>

#include "lib/etcd/change_file.hpp"
#include "lib/etcd/live.hpp"
#include "lib/text/path.hpp"
#include "phases/keys/timeline.hpp"

namespace etcdboot::phases {

KeyState state_of(const etcd::Change& put) {
  return {put.created(), put.revision, pki::sha256(put.value()), put.lease() != 0};
}

PastKeys::PastKeys(const Executor& executor, const KeysRequest& request, const UserConfig& user, ReadingMember& member)
    : executor_(executor), world_(executor.world), keys_(request.patterns) {
  auto choice = request.snapshot;
  SnapshotFetcher fetcher(world_, choice, user, executor.timeout());
  scratch_ = fetcher.unpacker.make_scratch();
  if (!choice.typed.empty() || !choice.history.empty() || !choice.at) {
    if (choice.typed.empty()) choice.typed = "latest";
    read_snapshot(user, choice);
    return;
  }

  const auto at = *choice.at;
  if (at.revision > member.revision) {
    throw Error(
        Exit::preflight, ProblemId::out_of_reach,
        fmt::format("{} is still to come; the last that can be reached is revision {}", at.str(), member.revision),
        "`etcdboot keys changes` lists the revisions");
  }
  const auto history = cluster::read_history(member.client, member.client.status().cluster_id).name;
  const auto store = open_store_if_any(world_, fetcher, history);
  const Timeline timeline(executor.observer, history, store.get(), at);
  moment_ = at.revision != 0 ? backup::Moment{timeline.time_of(at.revision), at.revision} : timeline.at(at.time);
  const auto file = path::join(node::backups_dir, fmt::format("keys-{}-{}-{}", history.str(), moment_.revision,
                                                              cluster::tag_of(request.patterns)));
  if (moment_.revision != 0 && read_saved(file)) return;
  if (moment_.revision != 0 && read_member(member)) {
    world_.events.warn_on_failure([&] { save(file); }, "so a compaction may take these keys before a second run");
    return;
  }
  if (!store) {
    throw Error(Exit::preflight, ProblemId::out_of_reach,
                fmt::format("{}, and no backup store can be read; the first that can be reached is revision {}",
                            moment_.revision == 0 ? "no pass has noted the revision of " + at.str()
                                                  : fmt::format("etcd has compacted revision {}", moment_.revision),
                            etcd::oldest_revision(member.client, member.revision)),
                "pass a revision from `etcdboot keys changes`, or a file with --snapshot");
  }
  choice.typed = "latest";
  choice.history = history.str();
  if (moment_.revision != 0) choice.at = backup::At{moment_.revision};
  read_snapshot(user, choice);
}

void PastKeys::collect(const etcd::Changes& puts) {
  states_.clear();
  places_.clear();
  const auto path = scratch_->path("records");
  scratch_->write(path, [&](host::Writer& file) {
    std::uint64_t size = 0;
    std::uint64_t checked = 0;
    puts([&](const etcd::Change& put) {
      const std::string key(put.key());
      if (!keys_.match(key)) return;
      if (size >= checked) {
        scratch_->require_room(backup::piece_size);
        checked = size + backup::piece_size;
      }
      file.append(put.record);
      states_[key] = state_of(put);
      places_[key] = {std::exchange(size, size + put.record.size()), put.record.size()};
    });
  });
  records_ = scratch_->files().open(path);
}

std::string PastKeys::record_of(const std::string& key) const {
  const auto [offset, size] = places_.at(key);
  return records_->read(offset, size);
}

std::string PastKeys::value_of(const std::string& key) const {
  const auto record = record_of(key);
  return std::string(etcd::Change{.record = record}.value());
}

void PastKeys::read_snapshot(const UserConfig& user, const SnapshotChoice& choice) {
  const auto fetched = SnapshotFetcher(world_, choice, user, executor_.timeout()).fetch();
  const etcd::Bolt database(world_.files.unrooted(), fetched.view.path);
  collect(etcd::only_live([&](const etcd::OnChange& visit) { etcd::for_each_row(database, 0, UINT64_MAX, visit); }));
  moment_ = fetched.view.moment();
  origin_ = fetched.view.origin;
  question_ = fetched.question;
}

bool PastKeys::read_saved(const std::string& file) {
  world_.if_possible("", [&] {
    if (!world_.files.exists(file)) return;
    collect([&](const etcd::OnChange& visit) {
      etcd::read_change_file(backup::source_of_file(world_.files, file), visit);
    });
    origin_ = saved_ = file;
  });
  return !saved_.empty();
}

bool PastKeys::read_member(ReadingMember& member) {
  try {
    collect([&](const etcd::OnChange& visit) { etcd::scan_keys(member.client, keys_, moment_.revision, visit); });
  } catch (const etcd::Failure& failure) {
    if (failure.cause() != etcd::Cause::compacted) throw;
    return false;
  }
  origin_ = member.client.endpoints().front().str();
  return true;
}

void PastKeys::save(const std::string& file) {
  if (states_.empty()) return;
  executor_.housekeeping([&] {
    // etcd may share the disk.
    if (world_.files.free_space(node::backups_dir) < records_->size() + host::room_for_wal)
      throw Error(std::string(node::backups_dir) + " has no room for a copy");
    world_.files.make_folder(node::state_dir, 0700);
    world_.files.make_folder(node::backups_dir, 0700);
    world_.files.write_with(file, 0600, [&](host::Writer& output) {
      etcd::ChangeWriter writer([&](std::string_view bytes) { output.append(bytes); });
      for (const auto& [key, state] : states_) writer.add({state.revision, 0, false, record_of(key)});
      writer.finish({});
    });
    saved_ = file;
  });
}

}  // namespace etcdboot::phases
