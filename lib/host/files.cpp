#include "lib/host/files.hpp"

#include <cerrno>
#include <filesystem>

#include "lib/diag/error.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::host {
namespace {

constexpr std::size_t largest_own_file = 64U << 20U;

Error missing_file(const std::string& path) {
  errno = ENOENT;
  return system_failure("read " + path);
}

}  // namespace

Files::Files(Disk& disk, std::string root, const Permissions& permissions)
    : disk_(&disk), root_(std::move(root)), permissions_(&permissions) {
  if (!root_.empty()) root_ = absolute(root_);
  if (root_ == "/") root_.clear();
}

Disk& Files::writable() const {
  if (!permissions_->files) throw std::logic_error("a file was to be changed by a run that may change none");
  permissions_->note_use();
  return *disk_;
}

std::string Files::real(const std::string& path) const {
  return root_.empty() ? path : root_ + path::clean("/" + path);
}

std::string Files::input_path(const std::string& typed) const {
  return typed != "-" && exists(typed) ? real(typed) : typed;
}

std::string Files::output_path(const std::string& typed) const {
  if (typed.empty() || typed == "-")
    throw Error(Exit::invalid, "the output is a secret, and goes only to a file", "name a file");
  return typed.starts_with('/') && is_folder(path::parent(typed)) ? real(typed) : typed;
}

std::string Files::read_input(const std::string& typed, std::size_t limit) const {
  try {
    const auto path = input_path(typed);
    if (auto content = disk_->read(path, limit + 1)) return std::move(*content);
    throw missing_file(path);
  } catch (const Error& error) {
    throw Error(Exit::invalid, error.what(), "name a file that you can read");
  }
}

std::optional<std::string> Files::read(const std::string& path) const {
  return disk_->read(real(path), largest_own_file);
}

std::string Files::read_tail(const std::string& path, std::size_t size) const {
  const auto file = disk_->open(real(path));
  return file ? file->read(file->size() - std::min<std::uint64_t>(size, file->size()), size) : "";
}

std::unique_ptr<Reader> Files::open(const std::string& path) const {
  if (auto file = disk_->open(real(path))) return file;
  throw missing_file(real(path));
}

Strings Files::list(const std::string& folder) const {
  auto names = disk_->list(real(folder));
  std::sort(names.begin(), names.end());
  return names;
}

std::uint64_t Files::size_of_tree(const std::string& path) const {
  if (!is_folder(path)) return disk_->size(real(path));
  std::uint64_t size = 0;
  for (const auto& name : list(path)) size += size_of_tree(path::join(path, name));
  return size;
}

std::string Files::nearest_existing(const std::string& path) const {
  auto place = absolute(real(path));
  while (place != "/" && disk_->kind(place) == Disk::Kind::none) place = path::parent(place);
  return place;
}

bool Files::write(const std::string& path, std::string_view content, unsigned mode,
                  const std::optional<Access>& like) const {
  if (!is_folder(path) && read(path) == content) {
    // A kill may have left a temporary file, or come between the rename and its sync.
    if (exists(temporary_name(path))) writable().remove(real(temporary_name(path)));
    writable().sync(path::parent(real(path)));
    return false;
  }
  make_folder(path::parent(path), 0755);
  write_with(path, mode, [&](Writer& file) {
    if (like) file.set_access({like->user, like->group, mode | (like->mode & 0040U)});
    file.append(content);
  });
  return true;
}

void Files::write_with(const std::string& path, unsigned mode, const std::function<void(Writer&)>& fill) const {
  const auto file = writable().create(real(path), mode);
  fill(*file);
  file->commit();
  disk_->sync(path::parent(real(path)));
}

void Files::link(const std::string& path, const std::string& target) const {
  const auto temporary = temporary_name(path);
  remove(temporary);
  writable().link(real(temporary), target);
  rename(temporary, path);
}

void Files::make_folder(const std::string& path, unsigned mode) const {
  const auto place = absolute(real(path));
  if (is_folder(path)) return sync_again(path::parent(place));
  unrooted().make_folder(path::parent(place), 0755);
  writable().make_folder(place, mode);
  disk_->sync(path::parent(place));
}

void Files::sync_again(const std::string& real_folder) const {
  try {
    disk_->sync(real_folder);
  } catch (const Error&) {
    // The folder is missing or not this user's, so no earlier run has changed it.
  }
}

void Files::rename(const std::string& from, const std::string& to) const {
  writable().rename(real(from), real(to));
  disk_->sync(path::parent(real(to)));
  if (path::parent(from) != path::parent(to)) disk_->sync(path::parent(real(from)));
}

void Files::copy_tree(const std::string& from, const std::string& to) const {
  if (is_folder(from)) {
    make_folder(to, 0700);
    for (const auto& name : list(from)) copy_tree(path::join(from, name), path::join(to, name));
  } else {
    writable().copy_file(real(from), real(to));
  }
}

void Files::sync_tree(const std::string& path) const {
  for (const auto& name : is_folder(path) ? list(path) : Strings()) sync_tree(path::join(path, name));
  writable().sync(real(path));
}

void Files::remove(const std::string& path) const {
  const auto folder = path::parent(real(path));
  writable().remove(real(path)) ? disk_->sync(folder) : sync_again(folder);
}

void Files::remove_tree(const std::string& path) const {
  const auto folder = path::parent(real(path));
  writable().remove_tree(real(path)) ? disk_->sync(folder) : sync_again(folder);
}

std::string temporary_name(const std::string& path) {
  return path::join(path::parent(path), "." + path::base_name(path) + temporary_ending);
}

std::string absolute(const std::string& path) {
  return path::clean(path.starts_with('/') ? path : path::join(std::filesystem::current_path().string(), path));
}

}  // namespace etcdboot::host
