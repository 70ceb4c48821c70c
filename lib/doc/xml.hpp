#pragma once

#include <string_view>

#include "lib/doc/value.hpp"

namespace etcdboot::doc {

/// A map with the root element in it. An element is a map of its children, whose keys may repeat, or else its text.
/// Attributes are dropped. Null if `text` is not XML.
Value parse_xml(std::string_view text);

}  // namespace etcdboot::doc
