#include "lib/text/encoding.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <memory>

#include "lib/text/strings.hpp"

namespace etcdboot::text {
namespace {

using Converter = std::unique_ptr<void, decltype(&::iconv_close)>;

Converter open_converter(const char* to, const char* from) {
  auto* opened = ::iconv_open(to, from);
  return {reinterpret_cast<std::intptr_t>(opened) == -1 ? nullptr : opened, ::iconv_close};
}

// Converts as much of `bytes` as is valid and fits. Returns how many bytes it read, and how many it wrote.
std::pair<std::size_t, std::size_t> convert(const Converter& converter, std::string bytes, void* out,
                                            std::size_t room) {
  auto* from = bytes.data();
  auto* to = static_cast<char*>(out);
  auto unread = bytes.size();
  auto free = room;
  if (converter) ::iconv(converter.get(), &from, &unread, &to, &free);
  return {bytes.size() - unread, room - free};
}

}  // namespace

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

Character first_character(std::string_view text) {
  if (const auto lead = static_cast<unsigned char>(text.front()); lead < 0x80) return {lead, 1};
  thread_local const auto converter = open_converter("WCHAR_T", "UTF-8");
  char32_t code = 0;
  const auto length = convert(converter, std::string(text.substr(0, 4)), &code, sizeof code).first;
  return code <= 0x10ffff ? Character{code, length} : Character{};
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const auto length = first_character(text).length;
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::optional<std::string> from_utf16(std::string bytes) {
  const auto size = bytes.size();
  std::string text(2 * size, '\0');
  const auto [read, written] = convert(open_converter("UTF-8", "UTF-16"), std::move(bytes), text.data(), text.size());
  return read == size ? std::optional(text.substr(0, written)) : std::nullopt;
}

}  // namespace etcdboot::text
