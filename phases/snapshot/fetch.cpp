#include "phases/snapshot/fetch.hpp"

#include "lib/backup/age.hpp"
#include "lib/cluster/stored_config.hpp"
#include "lib/cluster/trust.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/render/needs.hpp"
#include "lib/text/path.hpp"
#include "phases/checks/latest.hpp"
#include "phases/views/observer.hpp"

namespace etcdboot::phases {
namespace {

/// Downloads and decrypts one snapshot, as far as needed.
class SnapshotFetcher {
 public:
  SnapshotFetcher(const World& world, const SnapshotChoice& choice, Duration timeout)
      : world_(world), choice_(choice), timeout_(timeout) {}

  FetchedSnapshot from_file(const std::string& real_path) {
    origin_ = path_ = real_path;
    return opened();
  }

  FetchedSnapshot from_store(const backup::Settings& settings, backup::Store& store, const backup::Snapshot& snapshot) {
    origin_ = settings.place_of(snapshot.name());
    // A missing identity file is reported before a download that may take long.
    if (snapshot.is_encrypted) identity_file();
    std::uint64_t received = 0;
    write("stored", snapshot.size * (snapshot.is_encrypted ? 2 : 1), [&](host::Writer& file) {
      store.get(snapshot, [&](std::string_view bytes) {
        world_.cancellation.check();
        file.append(bytes);
        world_.events.progress(std::min(received += bytes.size(), snapshot.size), snapshot.size);
      });
    });
    return opened();
  }

 private:
  FetchedSnapshot opened() {
    if (backup::is_encrypted(world_.files.unrooted(), path_)) decrypt();
    try {
      auto view = observe_snapshot(world_, path_, choice_.checksum);
      view.origin = origin_;
      if (const auto named = backup::Snapshot::parse(path::base_name(origin_)))
        view.set_cluster(named->history.cluster_id);
      return {std::move(view), std::move(scratch_)};
    } catch (const Error& error) {
      world_.cancellation.check();
      if (!scratch_) throw;
      throw Error(Exit::failed, ProblemId::damaged_snapshot, text::replace_all(error.what(), path_, origin_),
                  "use another snapshot; `etcdboot snapshot list` shows those in the store");
    }
  }

  std::string identity_file() const {
    if (choice_.identity.empty())
      throw Error(Exit::invalid, ProblemId::wrong_identity, origin_ + " is encrypted",
                  "pass --identity with the file of a recipient's private key");
    backup::require_age(world_.system);
    auto file = world_.files.input_path(choice_.identity);
    if (file == "-" || world_.files.unrooted().exists(file)) return file;
    throw Error(Exit::invalid, ProblemId::wrong_identity, "the file that --identity names is not there",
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

  /// Writes a file in the scratch folder, which from then on stands for the snapshot.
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
  /// The real path of the snapshot's file.
  std::string path_;
  std::string origin_;
  std::unique_ptr<node::Scratch> scratch_;
};

Fact is_signed(const SnapshotView& snapshot, const std::string& authorities) {
  const auto signer = cluster::signer_of_config(snapshot.stored_config());
  if (signer.empty() || authorities.empty()) return Fact::unknown("there is no config, or no CA");
  return Fact::known(pki::is_signed_by(signer, authorities));
}

FetchedSnapshot fetch_latest(const World& world, const SnapshotChoice& choice, const UserConfig& user,
                             const backup::Settings& settings, backup::Store& store, Duration timeout) {
  const auto node = Observer(world).node(OnDamage::pass_over, render::read_needs(user.inputs()).directory);
  const auto authorities = pki::with_authorities(
      cluster::own_trust(node.certificates).with_all_known(node.certificates[pki::Role::ca].certificate),
      choice.authorities);
  // Only the snapshot that was opened last is kept, as the disk may have no room for two.
  std::optional<FetchedSnapshot> fetched;
  const auto fetch = [&](const backup::Snapshot& snapshot) -> FetchedSnapshot& {
    if (fetched && fetched->view.origin == settings.place_of(snapshot.name())) return *fetched;
    fetched.reset();
    return fetched.emplace(SnapshotFetcher(world, choice, timeout).from_store(settings, store, snapshot));
  };
  const StoreView view{settings.to, store.list()};
  const bool has_others = by_history(view.snapshots).size() > 1;
  const auto open = [&](const backup::Snapshot& snapshot) {
    try {
      const auto& opened = fetch(snapshot).view;
      return OpenedSnapshot{opened.history, opened.contents.revision, is_signed(opened, authorities)};
    } catch (const Error& error) {
      if (!has_others || world.cancellation.is_due()) throw;
      throw error.followed_by("the store holds several histories, and that snapshot may be the latest",
                              "to pass over it, choose one from `etcdboot snapshot list` with --history");
    }
  };
  LatestRequest request{.own = node.history(),
                        .seen_at = node.last_seen.time,
                        .is_member = node.identity.cluster_id != 0,
                        .wanted = choice.history,
                        .now = world.clock.now()};
  auto latest = choose_latest(view, request);
  for (; latest.must_be_opened; latest = choose_latest(view, request))
    request.opened[latest.snapshot.name()] = open(latest.snapshot);
  world.events.step("the latest snapshot is " + settings.place_of(latest.snapshot.name()));
  if (has_others) world.events.note("the store also holds snapshots of other histories; see `etcdboot snapshot list`");
  auto& chosen = fetch(latest.snapshot);
  chosen.question = std::move(latest.question);
  return std::move(chosen);
}

}  // namespace

FetchedSnapshot fetch_snapshot(const World& world, const SnapshotChoice& choice, const UserConfig& user,
                               Duration timeout) {
  const auto files = world.files.unrooted();
  const auto& typed = choice.typed;
  const auto path = host::absolute(world.files.input_path(typed));
  const bool may_be_stored = typed == "latest" || typed.starts_with("s3://") || backup::Snapshot::parse(typed);
  const bool is_stored = may_be_stored && (!files.exists(path) || files.is_folder(path));
  if (!choice.history.empty() && (!is_stored || typed != "latest"))
    throw Error(Exit::invalid, "--history goes only with the store's `latest`", "leave it out, or name `latest`");
  if (!is_stored) return SnapshotFetcher(world, choice, timeout).from_file(path);

  const auto settings = find_backup_settings(world, user, {});
  const auto store = open_backup_store(world, settings, timeout);
  if (typed == "latest") return fetch_latest(world, choice, user, settings, *store, timeout);
  for (const auto& each : store->list()) {
    if (typed == each.name() || typed == settings.place_of(each.name()))
      return SnapshotFetcher(world, choice, timeout).from_store(settings, *store, each);
  }
  throw Error(Exit::preflight, ProblemId::no_snapshot, settings.to + " holds no snapshot " + text::quote(typed),
              "see `etcdboot snapshot list`");
}

}  // namespace etcdboot::phases
