#include "phases/snapshot/backup.hpp"

#include <fmt/core.h>

#include "lib/backup/age.hpp"
#include "lib/backup/retention.hpp"
#include "lib/etcd/bolt.hpp"
#include "lib/node/scratch.hpp"

namespace etcdboot::phases {
namespace {

// etcd computes the checksum as it sends, so it matches for a damaged database too.
void require_whole_database(const node::Scratch& scratch, const std::string& path, const net::Url& member) {
  try {
    etcd::Bolt(scratch.files(), path).check();
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    throw Error(Exit::failed, ProblemId::damaged_snapshot,
                "the snapshot from " + member.str() + " is not stored: " + error.what(),
                "run `etcdboot doctor` on that member");
  }
}

backup::Source plain_source(const node::Scratch& scratch, const std::string& path) {
  return [file = std::shared_ptr(scratch.files().open(path)), offset = std::uint64_t{0}](std::size_t size) mutable {
    auto bytes = file->read(offset, std::min<std::uint64_t>(size, file->size() - offset));
    offset += bytes.size();
    return bytes;
  };
}

}  // namespace

Backup back_up(const Executor& executor, etcd::Client& client, backup::Store& store, const backup::Settings& settings,
               const backup::HistoryName& history) {
  const auto& world = executor.world;
  Backup saved{backup::Snapshot{world.clock.now(), history, !settings.recipients.empty()}};
  auto& snapshot = saved.snapshot;
  if (snapshot.is_encrypted) backup::require_age(world.system);

  const node::Scratch scratch(world.files, world.system);
  const auto path = scratch.path("snapshot.db");
  scratch.require_room(client.status().database_size);
  const auto show = [&](std::uint64_t done, std::uint64_t total) { world.events.progress(done, total); };
  saved.file = etcd::save_snapshot(client, scratch.files(), path, executor.timeout(), show);
  require_whole_database(scratch, path, client.endpoints().front());

  const auto source = snapshot.is_encrypted
                          ? backup::encrypted(world.system, path, settings.recipients, executor.timeout())
                          : plain_source(scratch, path);
  snapshot.size = saved.file.size;
  std::uint64_t sent = 0;
  store.put(snapshot, [&](std::size_t size) {
    world.cancellation.check();
    auto bytes = source(size);
    show(std::min(sent += bytes.size(), saved.file.size), saved.file.size);
    return bytes;
  });
  snapshot.size = sent;

  const auto place = settings.place_of(snapshot.name());
  saved.stored = store.list();
  const auto is_it = [&](const backup::Snapshot& each) { return each.name() == snapshot.name() && each.size == sent; };
  if (first_where(saved.stored, is_it) == nullptr) {
    throw Error(Exit::failed, ProblemId::backup_failed,
                fmt::format("the store took {}, and does not list it with its {} bytes", place, sent),
                "see the store's own log; no snapshot was deleted");
  }
  return saved;
}

Strings prune(const Executor& executor, backup::Store& store, const backup::Settings& settings, const Backup& saved) {
  const auto& world = executor.world;
  Strings names;
  for (const auto& old : backup::to_prune(saved.stored, saved.snapshot, settings.keep)) {
    store.remove(old);
    world.events.step("deleted " + settings.place_of(names.emplace_back(old.name())));
  }
  try {
    // A more recent partial upload may belong to another command, which is still running.
    store.drop_unfinished([&](const backup::Snapshot& each) {
      return each.history == saved.snapshot.history && each.time < saved.snapshot.time - 1h / 1s;
    });
  } catch (const Error& error) {
    world.cancellation.check();
    world.events.detail(error.what());  // Cleaning up takes permissions which a backup does not need.
  }
  return names;
}

}  // namespace etcdboot::phases
