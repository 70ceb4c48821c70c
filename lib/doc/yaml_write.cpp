// yaml-cpp's emitter leaves the strings `true`, `no` and `10000` unquoted, and cannot indent lists as kubeadm does.
#include <cctype>

#include "lib/doc/json.hpp"
#include "lib/doc/yaml.hpp"

namespace etcdboot::doc {
namespace {

bool can_stand_unquoted(const std::string& text) {
  const auto harmless = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("-_./:=,[]{}$()@+*").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (kind_of_plain(text) != Value::Kind::string || !std::all_of(text.begin(), text.end(), harmless)) return false;
  // A reader would take these for dates or base-60 numbers.
  if (text.find_first_not_of("0123456789-+:._TtZ") == std::string::npos &&
      text.find_first_of("-:") != std::string::npos) {
    return false;
  }
  const bool starts_well = std::isalnum(static_cast<unsigned char>(text[0])) != 0 || text[0] == '/' || text[0] == '$' ||
                           (text.starts_with("--") && !text.starts_with("---"));
  return starts_well && !text.ends_with(':');
}

std::string string_to_yaml(const std::string& text) { return can_stand_unquoted(text) ? text : quote_json(text); }

bool is_block(const Value& value) { return !value.items().empty() || !value.entries().empty(); }

std::string leaf_to_yaml(const Value& value) {
  if (value.is_null()) return "null";
  if (value.is_list()) return "[]";
  if (value.is_map()) return "{}";
  return value.kind() == Value::Kind::string ? string_to_yaml(value.str()) : value.str();
}

// The caller has indented the first line.
void write_block(std::string& out, const Value& value, std::size_t indent) {
  if (!is_block(value)) {
    out += leaf_to_yaml(value) + "\n";
    return;
  }
  for (const auto& item : value.items()) {
    if (&item != value.items().data()) out.append(indent, ' ');
    out += "- ";
    write_block(out, item, indent + 2);
  }
  std::vector<const Entry*> sorted;
  for (const auto& entry : value.entries()) sorted.push_back(&entry);
  std::stable_sort(sorted.begin(), sorted.end(), [](const Entry* a, const Entry* b) { return a->key < b->key; });
  for (const auto* entry : sorted) {
    if (entry != sorted.front()) out.append(indent, ' ');
    const auto key = string_to_yaml(entry->key);
    // A reader looks no further than 1,024 characters for the colon, unless a question mark announces the key.
    if (key.size() > 1000) {
      out += "? " + key + "\n" + std::string(indent, ' ') + ": ";
      write_block(out, entry->value, indent + 2);
      continue;
    }
    const auto inner = indent + (entry->value.is_map() ? 2 : 0);
    out += key + (is_block(entry->value) ? ":\n" + std::string(inner, ' ') : ": ");
    write_block(out, entry->value, inner);
  }
}

}  // namespace

std::string to_yaml(const Value& value) {
  std::string out;
  write_block(out, value, 0);
  return out;
}

std::string to_flow_yaml(const Value& value) {
  if (value.str().find_first_of(",[]{}") != std::string::npos) return quote_json(value.str());
  if (!is_block(value)) return leaf_to_yaml(value);
  Strings parts;
  for (const auto& item : value.items()) parts.push_back(to_flow_yaml(item));
  for (const auto& entry : value.entries()) parts.push_back(to_flow_yaml(entry.key) + ": " + to_flow_yaml(entry.value));
  if (value.is_list()) return "[" + text::join(parts, ", ") + "]";
  std::sort(parts.begin(), parts.end());
  return "{" + text::join(parts, ", ") + "}";
}

}  // namespace etcdboot::doc
