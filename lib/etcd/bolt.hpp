#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "lib/host/files.hpp"

namespace etcdboot::etcd {

/// Reads a bbolt file, which is what etcd's database and its snapshots are, a page at a time. Damage is an Error.
class Bolt {
 public:
  using Visitor = std::function<void(std::string_view key, std::string_view value)>;

  Bolt(const host::Files& files, const std::string& path);
  /// Visits the entries of a top-level bucket in key order; none if there is no such bucket. The leaves that lie
  /// wholly before the key `from` are left out, but for the last.
  void for_each(std::string_view bucket, const Visitor& visit, std::string_view from = {}) const;
  /// "" if there is no such entry.
  std::string value(std::string_view bucket, std::string_view key) const;
  Strings buckets() const;
  std::uint64_t page_size() const { return page_size_; }
  /// Reads every bucket, and throws if one is damaged.
  void check() const;

 private:
  std::string read(std::uint64_t offset, std::uint64_t size) const;
  std::string read_page(std::uint64_t id, std::uint64_t& budget) const;
  void walk(std::string_view page, int depth, std::uint64_t& budget, const Visitor& visit,
            std::string_view from = {}) const;
  void walk_buckets(std::optional<std::string_view> only, const Visitor& visit, std::string_view from = {}) const;

  std::unique_ptr<host::Reader> file_;
  std::uint64_t size_ = 0;
  std::uint64_t page_size_ = 0;
  std::uint64_t root_ = 0;
};

/// The size that a database says it has, in its first 80 bytes. Nothing if those are no database's.
std::optional<std::uint64_t> size_of_database(std::string_view start);

}  // namespace etcdboot::etcd
