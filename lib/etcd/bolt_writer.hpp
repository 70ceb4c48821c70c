#pragma once

#include <map>

#include "lib/etcd/bolt.hpp"

namespace etcdboot::etcd {

/// Writes a new bbolt file from its first byte to its last, with no free page. It holds one key for each leaf.
class BoltWriter {
 public:
  /// Visits a bucket's entries in key order; the same ones each time that it is called.
  using Entries = std::function<void(const Bolt::Visitor&)>;
  using Sink = std::function<void(std::string_view)>;

  /// Goes through the entries once, since the file begins with its size.
  BoltWriter(std::map<std::string, Entries> buckets, std::uint64_t page_size);
  std::uint64_t size() const { return layout_.pages * page_size_; }
  void write(const Sink& sink) const;

 private:
  struct Layout {
    std::uint64_t root = 0;
    std::uint64_t pages = 0;
  };
  /// With no `sink` it only counts.
  Layout write_trees(const Sink& sink) const;

  std::map<std::string, Entries> buckets_;
  std::uint64_t page_size_;
  Layout layout_;
};

/// It refers to `values`.
BoltWriter::Entries entries_of(const std::map<std::string, std::string>& values);

}  // namespace etcdboot::etcd
