#include "lib/doc/json.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "lib/diag/error.hpp"
#include "lib/doc/yaml.hpp"
#include "lib/text/encoding.hpp"
#include "lib/text/units.hpp"

namespace etcdboot::doc {
namespace {

using Json = nlohmann::json;

Json export_number(const std::string& text) {
  if (const auto whole = text::parse_go_unsigned(text)) return *whole;
  if (const auto whole = text::parse_go_signed(text)) return *whole;
  return std::strtod(text.c_str(), nullptr);
}

Json export_tree(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::boolean:
      return value.truth();
    case Value::Kind::number:
      return export_number(value.str());
    case Value::Kind::string:
      return value.str();
    case Value::Kind::list: {
      auto list = Json::array();
      for (const auto& item : value.items()) list.push_back(export_tree(item));
      return list;
    }
    case Value::Kind::map: {
      auto map = Json::object();
      for (const auto& entry : value.entries()) map[entry.key] = export_tree(entry.value);
      return map;
    }
    default:
      return nullptr;
  }
}

Value import_tree(const Json& json, std::size_t depth = 0) {
  if (depth > max_nesting) throw Error("values are nested too deep");
  if (json.is_null()) return {};
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number()) return {Value::Kind::number, json.dump()};
  if (json.is_string()) return json.get<std::string>();
  auto result = json.is_array() ? Value::list() : Value::map();
  for (auto each = json.begin(); each != json.end(); ++each) {
    if (json.is_array()) {
      result.push(import_tree(*each, depth + 1));
    } else {
      result.entries().push_back({each.key(), import_tree(*each, depth + 1)});
    }
  }
  return result;
}

enum class Purpose { read, insert };

struct Place {
  std::string pointer;
  bool is_missing_key = false;
};

// An operation's `path` or `from` in RFC 6901's form. kubeadm counts a negative index from the end of its list, and
// skips all before the first slash.
Place resolve(const Json& root, const std::string& path, Purpose purpose) {
  if (path.empty()) return {};
  auto tokens = text::split(path, '/');
  if (tokens.size() < 2) throw Error(text::quote(path) + " does not start with a slash");
  tokens.front().clear();
  const Json* parent = &root;
  bool is_missing_key = false;
  for (auto token = tokens.begin() + 1; token != tokens.end(); ++token) {
    if (parent == nullptr || !parent->is_structured())
      throw Error(text::quote(text::join({tokens.begin(), token}, "/")) + " is not a map or a list in the pod");
    if (parent->is_array()) {
      const auto size = parent->size() + (purpose == Purpose::insert && token + 1 == tokens.end() ? 1 : 0);
      auto index = text::parse_unsigned(token->substr(token->starts_with('-') ? 1 : 0));
      if (index && *index != 0 && token->starts_with('-')) index = *index <= size ? size - *index : size;
      if (*token != "-" && index.value_or(size) >= size) throw Error("the list has no item " + text::quote(*token));
      if (index) *token = std::to_string(*index);
      parent = index && *index < parent->size() ? &(*parent)[*index] : nullptr;
    } else {
      const auto found = parent->find(text::replace_all(text::replace_all(*token, "~1", "/"), "~0", "~"));
      is_missing_key = found == parent->end();
      parent = is_missing_key ? nullptr : &*found;
    }
  }
  return {text::join(tokens, "/"), is_missing_key};
}

struct Extent {
  std::size_t values = 0;
  std::size_t bytes = 0;
  std::size_t depth = 0;

  void add(const Json& json, std::size_t level) {
    ++values;
    depth = std::max(depth, level);
    if (json.is_string()) bytes += json.get_ref<const std::string&>().size();
    if (!json.is_structured()) return;
    for (auto each = json.begin(); each != json.end(); ++each) {
      if (json.is_object()) bytes += each.key().size();
      add(*each, level + 1);
    }
  }
};

// A copy can double the pod's size, and a copy or a move can double its depth. Repeating that would use up the memory
// or the stack. `copied` adds up the pod as it was, and every copy since.
void require_room(const Place& place, const Json& value, Extent* copied) {
  constexpr std::size_t most_values = 50'000;
  Extent extent;
  extent.add(value, static_cast<std::size_t>(std::ranges::count(place.pointer, '/')));
  if (extent.depth > max_nesting) throw Error("values are nested too deep");
  if (copied == nullptr) return;
  copied->values += extent.values;
  copied->bytes += extent.bytes;
  if (copied->values > most_values || copied->bytes > max_file_size) {
    throw Error(fmt::format("the pod and its copies would have more than {} values or {} MB", most_values,
                            max_file_size >> 20U));
  }
}

// To kubeadm a key that a map lacks, and a `value` that is left out, are null.
void apply_operation(Json& root, const Value& operation, Extent& copied) {
  const auto& name = operation["op"].str();
  if (!operation["path"].is_scalar()) throw Error("it has no path");
  const auto run = [&](const std::string& op, const Place& place, const Json& value) {
    root.patch_inplace(Json::array({Json{{"op", op}, {"path", place.pointer}, {"value", value}}}));
  };
  auto value = export_tree(operation["value"]);
  const bool takes = name == "copy" || name == "move";
  if (takes) {
    if (operation["from"].str().empty()) throw Error("it has no from");
    const auto source = resolve(root, operation["from"].str(), Purpose::read);
    value = source.is_missing_key ? Json() : root.at(Json::json_pointer(source.pointer));
    if (name == "move") run("remove", source, nullptr);
  }
  const auto place = resolve(root, operation["path"].str(), takes || name == "add" ? Purpose::insert : Purpose::read);
  if (name == "test" && place.is_missing_key && value.is_null()) return;
  require_room(place, value, name == "copy" ? &copied : nullptr);
  run(takes || (name == "replace" && place.is_missing_key) ? "add" : name, place, value);
}

}  // namespace

std::optional<Value> parse_json(std::string_view text) {
  const auto json = Json::parse(text, nullptr, false);
  if (json.is_discarded()) return std::nullopt;
  try {
    return import_tree(json);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string to_json(const Value& value) {
  return export_tree(value).dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

std::string quote_json(const std::string& text) {
  const auto json = Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
  // YAML has no surrogate pairs, so the library's option to escape all non-ASCII characters cannot be used.
  std::string result;
  for (std::string_view rest = json; !rest.empty();) {
    const auto [code, length] = text::first_character(rest);
    const auto letter = rest.substr(0, std::max<std::size_t>(length, 1));
    result += text::is_printable(letter) ? std::string(letter) : fmt::format("\\u{:04x}", std::uint32_t{code});
    rest.remove_prefix(letter.size());
  }
  return result;
}

Value apply_json_patch(const Value& target, const Value& patch) {
  auto json = export_tree(target);
  Extent copied;
  copied.add(json, 0);
  for (const auto& operation : patch.items()) {
    const auto failure = [&](const std::string& cause) {
      return Error(fmt::format("the operation {} on {} fails: {}", text::quote(operation["op"].str()),
                               text::quote(operation["path"].str()), cause));
    };
    try {
      apply_operation(json, operation, copied);
    } catch (const Json::exception& error) {
      throw failure(text::cut(error.what(), "] ").after);
    } catch (const Error& error) {
      throw failure(error.problems().front().what);
    }
  }
  return import_tree(json);
}

Value apply_merge_patch(const Value& target, const Value& patch) {
  auto json = export_tree(target);
  json.merge_patch(export_tree(patch));
  return import_tree(json);
}

}  // namespace etcdboot::doc
