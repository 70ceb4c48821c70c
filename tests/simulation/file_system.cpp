#include "tests/simulation/file_system.hpp"

#include "lib/diag/error.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::sim {
namespace {

std::string last_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

void drop_unsynced(Inode& inode) {
  if (!inode.is_synced) inode.content.clear();
  inode.is_synced = true;
  inode.holder = 0;
  inode.names = inode.durable_names;
  for (const auto& [name, file] : inode.names) drop_unsynced(*file);
}

}  // namespace

File FileSystem::find(std::string_view path) const {
  const auto* place = &root_;
  while (!path.empty()) {
    const auto name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), name.size() + 1));
    if (name.empty() || name == ".") continue;
    const auto& names = (*place)->names;
    auto entry = names.find(name);
    if (entry != names.end() && entry->second->kind == Inode::Kind::link) entry = names.find(entry->second->content);
    if (entry == names.end()) return nullptr;
    place = &entry->second;
  }
  return *place;
}

const std::string& FileSystem::content(std::string_view path) const {
  static const std::string none;
  const auto file = find(path);
  return file ? file->content : none;
}

Strings FileSystem::list(std::string_view folder) const {
  Strings names;
  if (const auto found = find(folder)) {
    for (const auto& [name, file] : found->names) names.push_back(name);
  }
  return names;
}

File FileSystem::folder_of(const std::string& path) const {
  auto folder = find(std::string_view(path).substr(0, path.rfind('/') + 1));
  if (!folder || !folder->is_folder()) throw Error("cannot write " + path + ": No such file or directory");
  return folder;
}

void FileSystem::place(const std::string& path, File file) {
  auto& slot = folder_of(path)->names[last_name(path)];
  if (slot && slot->is_folder()) throw Error("cannot write " + path + ": Is a directory");
  slot = std::move(file);
}

void FileSystem::rename(const std::string& from, const std::string& to) {
  const Move move{folder_of(from), last_name(from), folder_of(to), last_name(to), nullptr};
  const auto source = move.from->names.find(move.old_name);
  const auto target = find(to);
  if (source == move.from->names.end()) throw Error("cannot move " + from + ": No such file or directory");
  if (target && !target->names.empty()) throw Error("cannot move " + from + " to " + to + ": Directory not empty");
  const auto moved = source->second;
  move.from->names.erase(source);
  move.to->names[move.new_name] = moved;
  if (move.from != move.to) moves_.emplace_back(move).moved = moved;
}

bool FileSystem::remove(const std::string& path) {
  const auto folder = find(path::parent(path));
  return folder && folder->names.erase(last_name(path)) > 0;
}

void FileSystem::sync_inode(const File& file) {
  std::erase_if(moves_, [&](const Move& move) {
    if (move.from != file && move.to != file) return false;
    move.from->durable_names.erase(move.old_name);
    move.to->durable_names[move.new_name] = move.moved;
    return true;
  });
  file->is_synced = true;
  file->durable_names = file->names;
}

void FileSystem::sync(const std::string& path) {
  const auto file = find(path);
  if (!file) throw Error("cannot sync " + path + ": No such file or directory");
  sync_inode(file);
}

File FileSystem::make_folders(const std::string& path, bool is_synced) {
  if (auto found = find(path)) return found;
  const auto parent = make_folders(path::parent(path), is_synced);
  auto folder = parent->names[last_name(path)] = std::make_shared<Inode>(Inode{Inode::Kind::folder});
  if (is_synced) parent->durable_names[last_name(path)] = folder;
  return folder;
}

File FileSystem::write(const std::string& path, std::string content, bool is_synced) {
  const auto folder = make_folders(path::parent(path), is_synced);
  auto file = std::make_shared<Inode>(Inode{Inode::Kind::file, std::move(content), is_synced});
  folder->names[last_name(path)] = file;
  if (is_synced) folder->durable_names[last_name(path)] = file;
  return file;
}

void FileSystem::erase(const std::string& path) {
  if (remove(path)) folder_of(path)->durable_names.erase(last_name(path));
}

void FileSystem::write_back(const File& file, Random& random, std::size_t share) {
  if ((!file->is_synced || file->names != file->durable_names) && random.percent(share)) sync_inode(file);
  for (const auto& [name, each] : file->names) write_back(each, random, share);
}

void FileSystem::cut_power(Random& random) {
  write_back(root_, random, random.pick<std::size_t>({0, 0, 50}));
  moves_.clear();
  drop_unsynced(*root_);
}

File FileSystem::copy_of(const Inode& inode) {
  auto copy = std::make_shared<Inode>(Inode{inode.kind, inode.content});
  for (const auto& [name, file] : inode.names) copy->names.emplace_hint(copy->names.end(), name, copy_of(*file));
  copy->durable_names = copy->names;
  return copy;
}

FileSystem FileSystem::copy() const {
  FileSystem other;
  other.root_ = copy_of(*root_);
  return other;
}

}  // namespace etcdboot::sim
