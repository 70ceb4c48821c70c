#pragma once

#include <cstring>
#include <string>

#include "lib/net/protobuf.hpp"

/// The frames and checksums around etcd's data, for tests that change that data.
namespace etcdboot::test {

/// The number at `offset`, or 0 if it reaches beyond the end.
template <class Number>
std::uint64_t get_number(std::string_view bytes, std::uint64_t offset) {
  Number number = 0;
  if (offset + sizeof number <= bytes.size()) std::memcpy(&number, &bytes[offset], sizeof number);
  return number;
}

template <class Number>
std::string bytes_of(std::uint64_t value) {
  const auto number = static_cast<Number>(value);
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

inline std::uint64_t page_size_of(std::string_view database) { return get_number<std::uint32_t>(database, 24); }

/// The database with the right checksum on both of its meta pages.
inline std::string with_meta_checksums(std::string database) {
  for (const auto page : {std::uint64_t{0}, page_size_of(database)}) {
    if (page + 80 > database.size()) continue;
    std::uint64_t hash = 0xcbf29ce484222325U;
    for (const char byte : database.substr(page + 16, 56))
      hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3U;
    database.replace(page + 72, 8, bytes_of<std::uint64_t>(hash));
  }
  return database;
}

inline std::string wal_frame(std::uint64_t type, std::uint64_t checksum, std::string_view data) {
  const auto record = net::MessageWriter().number(1, type).number(2, checksum).text(3, data).bytes();
  const std::uint64_t padding = (8 - record.size() % 8) % 8;
  return bytes_of<std::uint64_t>(record.size() | (padding == 0 ? 0 : (0x80U | padding) << 56U)) + record +
         std::string(padding, '\0');
}

/// One message of the stream in which etcd sends a snapshot.
inline std::string snapshot_frame(std::string_view piece, std::uint64_t remaining) {
  const auto message = net::MessageWriter().number(2, remaining).text(3, piece).bytes();
  std::string frame(1, '\0');
  for (const unsigned shift : {24U, 16U, 8U, 0U}) frame += static_cast<char>(message.size() >> shift & 0xFFU);
  return frame + message;
}

}  // namespace etcdboot::test
