#include "lib/doc/json.hpp"

#include <nlohmann/json.hpp>

#include "lib/diag/error.hpp"
#include "lib/doc/yaml.hpp"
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
  // YAML has no surrogate pairs, so printable text is left as it is.
  return Json(text).dump(-1, ' ', !text::is_printable(text::replace_all(text, "\n", "")),
                         Json::error_handler_t::replace);
}

Value apply_json_patch(const Value& target, const Value& patch) {
  // Each copy can double the pod.
  constexpr std::ptrdiff_t most_copies = 8;
  const auto copies = [](const Value& step) { return step["op"].str() == "copy"; };
  if (std::count_if(patch.items().begin(), patch.items().end(), copies) > most_copies) {
    throw Error("it has more than " + std::to_string(most_copies) + " copy operations");
  }
  try {
    return import_tree(export_tree(target).patch(export_tree(patch)));
  } catch (const Json::exception& error) {
    throw Error(text::cut(error.what(), "] ").after);
  }
}

Value apply_merge_patch(const Value& target, const Value& patch) {
  auto json = export_tree(target);
  json.merge_patch(export_tree(patch));
  return import_tree(json);
}

}  // namespace etcdboot::doc
