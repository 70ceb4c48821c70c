#pragma once

#include <map>
#include <stdexcept>

#include "lib/host/files.hpp"

namespace etcdboot::test {

/// Files by path, which can be read, listed and replaced. Any other call is a logic error.
class MemoryDisk : public host::Disk {
 public:
  std::map<std::string, std::string> contents;
  /// The total number of bytes that were requested from its open files.
  std::uint64_t bytes_asked = 0;
  const host::Files files{*this};

  Kind kind(const std::string& path) override {
    return contents.contains(path) ? Kind::file : path == "/" || !list(path).empty() ? Kind::folder : Kind::none;
  }
  std::optional<std::string> read(const std::string& path, std::size_t limit) override {
    return contents.contains(path) ? std::optional(contents[path].substr(0, limit)) : std::nullopt;
  }
  std::unique_ptr<host::Reader> open(const std::string& path) override {
    return contents.contains(path) ? std::make_unique<Reader>(contents[path], bytes_asked) : nullptr;
  }
  Strings list(const std::string& folder) override {
    Strings names;
    for (const auto& [path, content] : contents) {
      if (path.starts_with(folder + "/")) add_once(names, text::cut(path.substr(folder.size() + 1), "/").before);
    }
    return names;
  }
  std::unique_ptr<host::Writer> create(const std::string& path, unsigned /*mode*/) override {
    return std::make_unique<Writer>(*this, path);
  }
  void sync(const std::string& /*path*/) override {}

  bool is_link(const std::string& /*path*/) override { lacking(); }
  std::string without_links(const std::string& /*path*/) override { lacking(); }
  std::uint64_t size(const std::string& /*path*/) override { lacking(); }
  std::optional<host::Access> access(const std::string& /*path*/) override { lacking(); }
  std::uint64_t free_space(const std::string& /*folder*/) override { lacking(); }
  std::string write_fault(const std::string& /*folder*/) override { lacking(); }
  int lock_holder(const std::string& /*path*/) override { lacking(); }
  void link(const std::string& /*path*/, const std::string& /*target*/) override { lacking(); }
  void make_folder(const std::string& /*path*/, unsigned /*mode*/) override { lacking(); }
  void rename(const std::string& /*from*/, const std::string& /*to*/) override { lacking(); }
  void copy_file(const std::string& /*from*/, const std::string& /*to*/) override { lacking(); }
  void set_access(const std::string& /*path*/, const host::Access& /*access*/) override { lacking(); }
  void chown_tree(const std::string& /*path*/, unsigned /*user*/, unsigned /*group*/) override { lacking(); }
  bool remove(const std::string& /*path*/) override { lacking(); }
  bool remove_tree(const std::string& /*path*/) override { lacking(); }
  std::unique_ptr<host::FileLock> try_lock(const std::string& /*path*/) override { lacking(); }

 private:
  [[noreturn]] static void lacking() { throw std::logic_error("the disk in memory lacks this call"); }

  struct Reader : host::Reader {
    Reader(std::string_view content, std::uint64_t& asked) : content(content), asked(asked) {}
    std::uint64_t size() const override { return content.size(); }
    std::string read(std::uint64_t offset, std::size_t size) const override {
      asked += size;
      return std::string(content.substr(std::min<std::uint64_t>(offset, content.size()), size));
    }

    std::string_view content;
    std::uint64_t& asked;
  };

  struct Writer : host::Writer {
    Writer(MemoryDisk& disk, std::string path) : disk(disk), path(std::move(path)) {}
    void append(std::string_view bytes) override { content += bytes; }
    void set_access(const host::Access& /*access*/) override { lacking(); }
    void commit() override { disk.contents[path] = content; }

    MemoryDisk& disk;
    std::string path;
    std::string content;
  };
};

}  // namespace etcdboot::test
