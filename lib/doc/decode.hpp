#pragma once

#include <string>
#include <string_view>

namespace etcdboot::doc {

/// The bytes of a text file as UTF-8 with LF line ends, from UTF-8, or from UTF-16 with its byte-order mark.
/// Throws an invalid-input Error that names `source` for binary data.
std::string decode_text(std::string_view bytes, const std::string& source);

}  // namespace etcdboot::doc
