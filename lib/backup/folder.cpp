#include "lib/backup/folder.hpp"

#include "lib/host/mounts.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::backup {
namespace {

class Folder : public Store {
 public:
  Folder(std::string folder, host::Files files, host::System& system)
      : folder_(std::move(folder)), files_(std::move(files)), system_(system) {}

  Listing list() override {
    // Listing comes first, since it triggers an automount.
    const auto names = all_names();
    require_mount();
    return with_sizes(names);
  }

  Listing list_segments(const SegmentDates& dates) override {
    Strings names;
    for (const auto& day : files_.list(path_of(dates.folder()))) {
      const auto folder = dates.folder() + day + "/";
      if (!dates.has(folder) && !dates.start_of(dates.since).starts_with(folder)) continue;
      for (const auto& name : files_.list(path_of(folder))) {
        if (dates.has(folder + name)) names.push_back(folder + name);
      }
    }
    return with_sizes(names);
  }

  void put(const std::string& name, std::uint64_t /*size*/, const Source& source) override {
    require_mount();
    require_room();
    files_.make_folder(folder_, 0700);
    for (auto slash = name.find('/'); slash != name.npos; slash = name.find('/', slash + 1))
      files_.make_folder(path_of(name.substr(0, slash)), 0700);
    files_.write_with(path_of(name), 0600, [&](host::Writer& file) {
      copy_all(source, [&](std::string_view bytes) {
        require_room();
        file.append(bytes);
      });
    });
  }

  void get(const std::string& name, std::uint64_t size, const Sink& sink) override {
    const auto file = files_.open(path_of(name));
    for (std::uint64_t offset = 0; offset < std::min(size, file->size()); offset += piece_size)
      sink(file->read(offset, std::min<std::uint64_t>(piece_size, size - offset)));
  }

  bool remove(const std::string& name) override {
    files_.remove(path_of(name));
    if (Segment::parse(signed_name(name))) remove_if_done(path::parent(path_of(name)));
    return false;
  }

  void drop_unfinished(const NameTest& is_dead) override {
    for (const auto& each : all_names()) {
      const auto name = text::cut(text::cut(each, ".").before + text::cut(each, ".").after, host::temporary_ending);
      if (path_of(each) == host::temporary_name(path_of(name.before)) && is_dead(name.before))
        files_.remove(path_of(each));
    }
  }

 private:
  std::string path_of(const std::string& name) const { return path::join(folder_, name); }

  Listing with_sizes(const Strings& names) const {
    Listing found;
    for (const auto& name : names) {
      if (date_and_history(name) && !files_.is_folder(path_of(name))) found[name] = files_.size_of_tree(path_of(name));
    }
    return found;
  }

  // Another node may be writing into the newest day's folder.
  void remove_if_done(const std::string& day) const {
    const auto days = files_.list(path::parent(day));
    const auto is_unfinished = [](const std::string& name) { return name.ends_with(host::temporary_ending); };
    if (!days.empty() && days.back() != path::base_name(day) && std::ranges::all_of(files_.list(day), is_unfinished))
      files_.remove_tree(day);
  }

  Strings all_names() const {
    auto names = files_.list(folder_);
    for (const auto& name : files_.list(path_of(trust_folder))) names.push_back(trust_folder + name);
    return names;
  }

  // etcd may share the disk.
  void require_room() const {
    const auto free = files_.free_space(folder_);
    if (free >= host::room_for_wal) return;
    throw Error(Exit::failed, ProblemId::backup_store_full,
                folder_ + " has no room for this backup, with " + text::format_size(host::room_for_wal) + " to spare",
                "free some space there; the folder must hold one snapshot more than are kept");
  }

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

  std::string folder_;
  host::Files files_;
  host::System& system_;
};

}  // namespace

std::unique_ptr<Store> open_folder(const std::string& folder, const host::Files& files, host::System& system) {
  return std::make_unique<Folder>(folder, files, system);
}

}  // namespace etcdboot::backup
