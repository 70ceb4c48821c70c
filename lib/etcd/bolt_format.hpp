#pragma once

#include <cstdint>
#include <string_view>

/// The layout of a bbolt file. Its numbers are in the machine's byte order.
namespace etcdboot::etcd::bolt {

/// A page starts with its id (8 bytes), kind (2), count (2) and number of overflow pages (4).
constexpr std::size_t page_header = 16;
constexpr std::size_t element_size = 16;

/// The kinds of pages.
constexpr std::uint64_t branch = 1;
constexpr std::uint64_t leaf = 2;
constexpr std::uint64_t meta = 4;
constexpr std::uint64_t free_list = 16;
/// Marks an element of a leaf whose value is a bucket.
constexpr std::uint64_t bucket_flag = 1;

/// After a meta page's header: magic, version, page size and flags (4 bytes each), then root, sequence, free list, page
/// count, transaction and checksum (8 each).
constexpr std::size_t meta_size = 80;
constexpr std::uint64_t magic = 0xED0CDAEDU;
constexpr std::uint64_t version = 2;

/// FNV-1a.
inline std::uint64_t checksum(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325U;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3U;
  return hash;
}

}  // namespace etcdboot::etcd::bolt
