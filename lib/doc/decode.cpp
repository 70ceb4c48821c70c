#include "lib/doc/decode.hpp"

#include <algorithm>
#include <cstdint>

#include "lib/diag/error.hpp"
#include "lib/text/strings.hpp"

namespace etcdboot::doc {
namespace {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

void append_utf8(std::string& text, std::uint32_t code) {
  const unsigned tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(tail == 0 ? code : (0xff80U >> tail) | code >> (6 * tail));
  for (unsigned i = tail; i > 0; --i) text += static_cast<char>(0x80U | (code >> (6 * (i - 1)) & 0x3fU));
}

// Not iconv: its UTF-16 module is missing from minimal systems.
std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) -> std::uint32_t {
    const std::uint32_t first = static_cast<unsigned char>(bytes[at]);
    const std::uint32_t second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8U | second : second << 8U | first;
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    auto code = unit(at);
    if ((code & 0xfc00U) == 0xd800 && at + 3 < bytes.size() && (unit(at + 2) & 0xfc00U) == 0xdc00) {
      at += 2;
      code = 0x10000 + ((code & 0x3ffU) << 10U | (unit(at) & 0x3ffU));
    }
    append_utf8(text, code);
  }
  return text;
}

}  // namespace

std::string decode_text(std::string_view bytes, const std::string& source) {
  const bool pairs = bytes.size() >= 2 && bytes.size() % 2 == 0;
  const bool little = pairs && (bytes.starts_with("\xff\xfe") || bytes[1] == 0);
  const bool big = pairs && (bytes.starts_with("\xfe\xff") || bytes[0] == 0);
  auto text = little || big ? from_utf16(bytes, big) : std::string(bytes);
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  text = text::replace_all(text::replace_all(text, "\r\n", "\n"), "\r", "\n");
  // Files joined with cat keep the mark of each.
  text = text::replace_all(text, "\n" + std::string(byte_order_mark), "\n");
  // DOS editors end a file with this.
  if (text.ends_with('\x1a')) text.pop_back();

  const auto binary = std::find_if(text.begin(), text.end(), [](unsigned char byte) { return byte <= 4; });
  if (binary != text.end()) {
    const int line = 1 + static_cast<int>(std::count(text.begin(), binary, '\n'));
    throw Error(Exit::invalid, {{Origin{source, line},
                                 "this is binary data, not text: it holds the control character " +
                                     text::printable(std::string(1, *binary)),
                                 "name a text file, saved as UTF-8 or UTF-16"}});
  }
  return text;
}

}  // namespace etcdboot::doc
