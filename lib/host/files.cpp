#include "lib/host/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <filesystem>

#include "lib/diag/interrupt.hpp"
#include "lib/host/atomic_file.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::host {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t largest_own_file = 64U << 20U;

void raise_if(const std::error_code& code, const std::string& action) {
  if (!code) return;
  errno = code.value();
  throw system_failure(action);
}

std::string read_all(int file, const std::string& path, std::size_t limit) {
  std::string content;
  std::array<char, 16384> buffer{};
  while (content.size() < limit) {
    const auto got = ::read(file, buffer.data(), std::min(buffer.size(), limit - content.size()));
    if (got < 0) throw system_failure("read " + path);
    if (got == 0) break;
    content.append(buffer.data(), static_cast<std::size_t>(got));
  }
  return content;
}

Descriptor open_if_there(const std::string& path) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno != ENOENT && errno != ENOTDIR) throw system_failure("read " + path);
  return file;
}

}  // namespace

Files::Files(std::string root) : root_(std::move(root)) {
  if (!root_.empty()) root_ = absolute(root_);
  if (root_ == "/") root_.clear();
}

std::string Files::real(const std::string& path) const {
  return root_.empty() ? path : root_ + path::clean("/" + path);
}

bool Files::exists(const std::string& path) const { return ::access(real(path).c_str(), F_OK) == 0; }

bool Files::is_folder(const std::string& path) const {
  std::error_code ignored;
  return fs::is_directory(real(path), ignored);
}

std::optional<std::string> Files::read(const std::string& path) const {
  const auto file = open_if_there(real(path));
  return file ? std::optional(read_all(file.get(), real(path), largest_own_file)) : std::nullopt;
}

std::string Files::read_tail(const std::string& path, std::size_t size) const {
  const auto file = open_if_there(real(path));
  if (!file) return "";
  ::lseek(file.get(), -static_cast<off_t>(size), SEEK_END);  // It fails on a shorter file, which is then read whole.
  return read_all(file.get(), real(path), size);
}

Strings Files::list(const std::string& folder) const {
  Strings names;
  std::error_code code;
  for (fs::directory_iterator each(real(folder), code), end; !code && each != end; each.increment(code)) {
    names.push_back(each->path().filename());
  }
  if (code != std::errc::no_such_file_or_directory && code != std::errc::not_a_directory)
    raise_if(code, "list " + real(folder));
  std::sort(names.begin(), names.end());
  return names;
}

std::uint64_t Files::size_of_tree(const std::string& path) const {
  struct stat status {};
  if (::lstat(real(path).c_str(), &status) != 0) return 0;
  if (!S_ISDIR(status.st_mode)) return static_cast<std::uint64_t>(status.st_size);
  std::uint64_t size = 0;
  for (const auto& name : list(path)) size += size_of_tree(path::join(path, name));
  return size;
}

std::string Files::nearest_existing(const std::string& path) const {
  auto place = absolute(real(path));
  while (place != "/" && ::access(place.c_str(), F_OK) != 0) place = path::parent(place);
  return place;
}

std::uint64_t Files::free_space(const std::string& path) const {
  std::error_code code;
  const auto space = fs::space(nearest_existing(path), code);
  raise_if(code, "measure the disk of " + real(path));
  return ::geteuid() == 0 ? space.free : space.available;
}

std::string Files::write_fault(const std::string& folder) const {
  try {
    AtomicFile probe(path::join(nearest_existing(folder), "probe"), 0600);
    probe.append("probe");
    return "";
  } catch (const Error& error) {
    return text::cut(error.what(), "probe: ").after;
  }
}

bool Files::write(const std::string& path, std::string_view content, unsigned mode) const {
  if (!is_folder(path) && read(path) == content) {
    ::unlink(real(temporary_name(path)).c_str());  // A kill may have left one.
    return false;
  }
  make_folder(path::parent(path), 0755);
  AtomicFile file(real(path), mode);
  file.append(content);
  file.commit();
  return true;
}

void Files::link(const std::string& path, const std::string& target) const {
  const auto temporary = temporary_name(path);
  remove(temporary);
  if (::symlink(target.c_str(), real(temporary).c_str()) != 0) throw system_failure("write " + real(path));
  rename(temporary, path);
}

void Files::make_folder(const std::string& path, unsigned mode) const {
  if (is_folder(path)) return;
  const auto place = absolute(real(path));
  Files().make_folder(path::parent(place), 0755);
  if (::mkdir(place.c_str(), mode) != 0 && !is_folder(path)) throw system_failure("make the folder " + place);
  sync_path(path::parent(place));
}

void Files::rename(const std::string& from, const std::string& to) const {
  if (std::rename(real(from).c_str(), real(to).c_str()) != 0)
    throw system_failure("move " + real(from) + " to " + real(to));
  sync_path(path::parent(real(to)));
  if (path::parent(from) != path::parent(to)) sync_path(path::parent(real(from)));
}

void Files::copy_tree(const std::string& from, const std::string& to) const {
  check_interrupt();
  if (is_folder(from)) {
    make_folder(to, 0700);
    for (const auto& name : list(from)) copy_tree(path::join(from, name), path::join(to, name));
  } else {
    std::error_code code;
    fs::copy_file(real(from), real(to), fs::copy_options::overwrite_existing, code);
    raise_if(code, "copy " + real(from) + " to " + real(to));
  }
  sync_path(real(to));
}

void Files::remove(const std::string& path) const {
  if (::unlink(real(path).c_str()) == 0) return sync_path(path::parent(real(path)));
  if (errno != ENOENT && errno != ENOTDIR) throw system_failure("remove " + real(path));
}

void Files::remove_tree(const std::string& path) const {
  std::error_code code;
  const auto removed = fs::remove_all(real(path), code);
  raise_if(code, "remove " + real(path));
  if (removed > 0) sync_path(path::parent(real(path)));
}

std::string read_input(const std::string& path, std::size_t limit) {
  try {
    const Descriptor file(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) throw system_failure("read " + path);
    return read_all(file.get(), path, limit + 1);
  } catch (const Error& error) {
    throw Error(Exit::invalid, error.what(), "name a file that you can read");
  }
}

std::string absolute(const std::string& path) {
  return path::clean(path.starts_with('/') ? path : path::join(fs::current_path().string(), path));
}

}  // namespace etcdboot::host
