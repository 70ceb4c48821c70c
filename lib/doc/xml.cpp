#include "lib/doc/xml.hpp"

#include <pugixml.hpp>

namespace etcdboot::doc {
namespace {

Value element_value(const pugi::xml_node& element, int levels_left) {
  auto children = Value::map();
  for (const auto& child : element.children()) {
    if (child.type() == pugi::node_element && levels_left > 0)
      children.entries().push_back({child.name(), element_value(child, levels_left - 1)});
  }
  return children.entries().empty() ? Value(element.text().get()) : children;
}

}  // namespace

Value parse_xml(std::string_view text) {
  constexpr int deepest = 20;
  pugi::xml_document document;
  return document.load_buffer(text.data(), text.size()) ? element_value(document, deepest) : Value();
}

}  // namespace etcdboot::doc
