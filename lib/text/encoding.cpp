#include "lib/text/encoding.hpp"

#include <fmt/core.h>

#include "lib/text/strings.hpp"

namespace etcdboot::text {

std::string to_hex(std::string_view bytes) {
  std::string result;
  for (const char byte : bytes) result += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return result;
}

std::optional<std::string> from_hex(std::string_view text) {
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(2)) {
    const auto byte = parse_unsigned(text.substr(0, 2), 16);
    if (text.size() < 2 || !byte) return std::nullopt;
    bytes += static_cast<char>(*byte);
  }
  return bytes;
}

}  // namespace etcdboot::text
