#include "phases/operations/fetch.hpp"

#include "lib/backup/age.hpp"
#include "phases/decide/backups.hpp"

namespace etcdboot::phases {
namespace {

class Fetch {
 public:
  Fetch(const World& world, const SnapshotChoice& choice, Duration timeout)
      : world_(world),
        choice_(choice),
        timeout_(timeout),
        path_(host::absolute(world.files.input_path(choice.typed))),
        origin_(path_) {}

  FetchedSnapshot run(const UserConfig& user) {
    const auto files = world_.files.unrooted();
    const auto& typed = choice_.typed;
    const bool may_be_stored = typed == "latest" || typed.starts_with("s3://") || backup::Snapshot::parse(typed);
    if (may_be_stored && (!files.exists(path_) || files.is_folder(path_))) download(user);
    if (backup::is_encrypted(files, path_)) decrypt();
    if (!scratch_) return {observe_snapshot(world_, path_, choice_.needs_checksum), nullptr};

    try {
      auto view = observe_snapshot(world_, path_, choice_.needs_checksum);
      view.origin = origin_;
      return {std::move(view), std::move(scratch_)};
    } catch (const Error& error) {
      world_.cancellation.check();
      throw Error(Exit::failed, "DamagedSnapshot", text::replace_all(error.what(), path_, origin_),
                  "use another snapshot; `etcdboot snapshot list` shows those in the store");
    }
  }

 private:
  backup::Snapshot choose(const backup::Settings& settings, backup::Store& store) const {
    const StoreView view{settings.to, store.list()};
    if (choice_.typed == "latest") {
      auto latest = choose_latest(view, node::load_state_or_none(world_.files).cluster_id, world_.clock.now());
      const auto is_foreign = [&](const backup::Snapshot& each) {
        return each.owner.founding != latest.owner.founding;
      };
      world_.events.step("the latest snapshot is " + settings.place_of(latest.name()));
      if (first_where(view.snapshots, is_foreign) != nullptr)
        world_.events.warn("the store also holds snapshots of another cluster; see `etcdboot snapshot list`");
      return latest;
    }
    for (const auto& each : view.snapshots) {
      if (choice_.typed == each.name() || choice_.typed == settings.place_of(each.name())) return each;
    }
    throw Error(Exit::preflight, "NoSnapshot", settings.to + " holds no snapshot " + text::quote(choice_.typed),
                "see `etcdboot snapshot list`");
  }

  void download(const UserConfig& user) {
    const auto settings = find_backup_settings(world_, user, {});
    const auto store = open_backup_store(world_, settings, timeout_);
    const auto snapshot = choose(settings, *store);
    origin_ = settings.place_of(snapshot.name());
    // Before a download that may take long.
    if (snapshot.is_encrypted) identity_file();

    std::uint64_t received = 0;
    write("stored", snapshot.size * (snapshot.is_encrypted ? 2 : 1), [&](host::Writer& file) {
      store->get(snapshot, [&](std::string_view bytes) {
        world_.cancellation.check();
        file.append(bytes);
        world_.events.progress(std::min(received += bytes.size(), snapshot.size), snapshot.size);
      });
    });
  }

  std::string identity_file() const {
    if (choice_.identity.empty())
      throw Error(Exit::invalid, "WrongIdentity", origin_ + " is encrypted",
                  "pass --identity with the file of a recipient's private key");
    backup::require_age(world_.system);
    auto file = world_.files.input_path(choice_.identity);
    if (file == "-" || world_.files.unrooted().exists(file)) return file;
    throw Error(Exit::invalid, "WrongIdentity", "the file that --identity names is not there",
                "name the file of a recipient's private key");
  }

  void decrypt() {
    const auto encrypted = path_;
    const bool is_download = scratch_ != nullptr;
    const auto source = backup::decrypted(world_.system, encrypted, identity_file(), origin_, timeout_);
    write("plain", world_.files.unrooted().size_of_tree(encrypted),
          [&](host::Writer& file) { backup::copy_all(source, file); });
    if (is_download) scratch_->files().remove(encrypted);
  }

  /// That file then stands for the snapshot.
  void write(const char* name, std::uint64_t room, const std::function<void(host::Writer&)>& fill) {
    // A signal must not leave the cluster's secrets behind.
    world_.cancellation.catch_signals();
    if (!scratch_) scratch_ = std::make_unique<node::Scratch>(world_.files, world_.system);
    scratch_->require_room(room);
    scratch_->files().write_with(path_ = scratch_->path(name), 0600, fill);
  }

  const World& world_;
  const SnapshotChoice& choice_;
  Duration timeout_;
  /// Real.
  std::string path_;
  std::string origin_;
  std::unique_ptr<node::Scratch> scratch_;
};

}  // namespace

FetchedSnapshot fetch_snapshot(const World& world, const SnapshotChoice& choice, const UserConfig& user,
                               Duration timeout) {
  return Fetch(world, choice, timeout).run(user);
}

}  // namespace etcdboot::phases
