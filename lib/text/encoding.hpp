#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace etcdboot::text {

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view text);

struct Character {
  char32_t code = 0;
  /// The length in bytes; 0 if the bytes are not UTF-8.
  std::size_t length = 0;
};
/// The first character of a text that is not empty.
Character first_character(std::string_view text);
bool is_utf8(std::string_view text);

/// UTF-16 that starts with its byte-order mark, as UTF-8. Nothing if it is damaged.
std::optional<std::string> from_utf16(std::string bytes);

}  // namespace etcdboot::text
