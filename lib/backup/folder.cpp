#include "lib/backup/folder.hpp"

#include "lib/host/mounts.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::backup {
namespace {

class Folder : public Store {
 public:
  Folder(std::string folder, host::Files files, host::System& system)
      : folder_(std::move(folder)), files_(std::move(files)), system_(system) {}

  void put(const Snapshot& snapshot, const Source& source) override {
    require_mount();
    // etcd may share the disk.
    constexpr auto spare = host::room_for_wal;
    if (const auto free = files_.free_space(folder_); free < snapshot.size + spare) {
      throw Error(Exit::failed, ProblemId::backup_store_full,
                  folder_ + " has " + text::format_size(free) + " free, and a snapshot needs " +
                      text::format_size(snapshot.size) + ", with " + text::format_size(spare) + " to spare",
                  "free some space there; the folder must hold one snapshot more than `keep`");
    }
    files_.make_folder(folder_, 0700);
    files_.write_with(path_of(snapshot), 0600, [&](host::Writer& file) { copy_all(source, file); });
  }

  void get(const Snapshot& snapshot, const Sink& sink) override {
    const auto file = files_.open(path_of(snapshot));
    for (std::uint64_t offset = 0; offset < file->size(); offset += piece_size) sink(file->read(offset, piece_size));
  }

  void remove(const Snapshot& snapshot) override { files_.remove(path_of(snapshot)); }

  void drop_unfinished(const std::function<bool(const Snapshot&)>& is_dead) override {
    for (const auto& name : files_.list(folder_)) {
      const auto snapshot = Snapshot::parse(text::cut(name.substr(1), host::temporary_ending).before);
      const auto path = path::join(folder_, name);
      if (snapshot && path == host::temporary_name(path_of(*snapshot)) && is_dead(*snapshot)) files_.remove(path);
    }
  }

 private:
  std::string path_of(const Snapshot& snapshot) const { return path::join(folder_, snapshot.name()); }

  // An unmounted mount point looks like an empty store, and a later mount would hide what is saved there.
  void require_mount() const {
    const auto missing =
        files_.is_rooted() ? Strings() : host::missing_mounts(files_, system_.facts().mount_points, {folder_});
    if (missing.empty()) return;
    throw Error(
        Exit::failed, ProblemId::backup_unreachable,
        "the backups are in " + missing.front() + ", which /etc/fstab or a mount unit names, and which is not mounted",
        "mount it");
  }

  std::map<std::string, std::uint64_t> sizes() override {
    // Listing comes first, since it triggers an automount.
    const auto names = files_.list(folder_);
    require_mount();
    std::map<std::string, std::uint64_t> found;
    for (const auto& name : names) {
      const auto path = path::join(folder_, name);
      if (name.starts_with(name_prefix) && !files_.is_folder(path)) found[name] = files_.size_of_tree(path);
    }
    return found;
  }

  std::string folder_;
  host::Files files_;
  host::System& system_;
};

}  // namespace

std::unique_ptr<Store> open_folder(const std::string& folder, const host::Files& files, host::System& system) {
  return std::make_unique<Folder>(folder, files, system);
}

}  // namespace etcdboot::backup
