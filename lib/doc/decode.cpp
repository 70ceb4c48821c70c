#include "lib/doc/decode.hpp"

#include <algorithm>

#include "lib/diag/error.hpp"
#include "lib/text/encoding.hpp"
#include "lib/text/strings.hpp"

namespace etcdboot::doc {
namespace {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

}  // namespace

std::string decode_text(std::string_view bytes, const std::string& source) {
  std::string text(bytes);
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    auto converted = text::from_utf16(std::move(text));
    if (!converted)
      throw Error(Exit::invalid,
                  {{Origin{source}, "this file starts as UTF-16, but is not valid UTF-16", "save it as UTF-8"}});
    text = std::move(*converted);
  }
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  text = text::replace_all(text::replace_all(text, "\r\n", "\n"), "\r", "\n");
  // Files joined with cat keep the byte-order mark of each.
  text = text::replace_all(text, "\n" + std::string(byte_order_mark), "\n");
  // DOS editors end a file with Ctrl-Z.
  if (text.ends_with('\x1a')) text.pop_back();

  const auto binary = std::find_if(text.begin(), text.end(), [](unsigned char byte) { return byte <= 4; });
  if (binary != text.end()) {
    const int line = 1 + static_cast<int>(std::count(text.begin(), binary, '\n'));
    throw Error(Exit::invalid,
                {{Origin{source, line},
                  "this is binary data, UTF-32, or UTF-16 with no byte-order mark: it holds the control character " +
                      text::printable(std::string(1, *binary)),
                  "name a text file, saved as UTF-8"}});
  }
  return text;
}

}  // namespace etcdboot::doc
