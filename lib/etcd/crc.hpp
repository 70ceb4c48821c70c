#pragma once

#include <cstdint>
#include <string_view>

namespace etcdboot::etcd {

/// The checksum of a WAL record: the CRC-32C of its data, continued from the checksum of the previous record.
inline std::uint32_t record_checksum(std::uint64_t before, std::string_view data) {
  auto crc = ~static_cast<std::uint32_t>(before);
  for (const char byte : data) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1U ^ (crc & 1U) * 0x82F63B78U;
  }
  return ~crc;
}

}  // namespace etcdboot::etcd
