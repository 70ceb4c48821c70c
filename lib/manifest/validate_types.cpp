// Checks each field of a pod by itself, against the schema.
#include <fmt/core.h>

#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "lib/manifest/schema.hpp"
#include "lib/manifest/validate.hpp"
#include "lib/text/encoding.hpp"
#include "lib/text/units.hpp"

namespace etcdboot::manifest {
namespace {

using doc::Value;

std::string path_of_key(const std::string& parent, const std::string& key) {
  return parent + (parent.empty() ? "" : ".") + text::printable(key.substr(0, 100));
}

std::string path_of_item(const std::string& list, const Field& field, const Value& item, std::size_t index) {
  const auto& key = item[field.merge_key].str();
  return fmt::format("{}[{}]", list, key.empty() ? std::to_string(index) : text::printable(key.substr(0, 100)));
}

bool is_unset(const Value& value) { return value.is_null() || value == Value("") || value == Value::list(); }

// YAML's 5.0 and 1e3 reach Kubernetes as whole numbers.
std::optional<std::int64_t> whole_number(const Value& value) {
  if (value.kind() != Value::Kind::number) return std::nullopt;
  if (const auto whole = text::parse_go_signed(value.str())) return whole;
  const auto real = text::parse_real(text::replace_all(value.str(), "_", ""));
  if (!real || *real != std::floor(*real) || std::abs(*real) > 9e18) return std::nullopt;
  return static_cast<std::int64_t>(*real);
}

bool is_dns_label(const std::string& name, std::size_t longest) {
  return name.size() <= longest && !name.starts_with('-') && !name.ends_with('-') &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
}

bool is_rfc_3339(std::string time) {
  std::replace_if(
      time.begin(), time.end(), [](char letter) { return letter >= '0' && letter <= '9'; }, '0');
  return time.starts_with("0000-00-00T00:00:00") &&
         (time.ends_with("0Z") || time.ends_with("+00:00") || time.ends_with("-00:00"));
}

// What a value of this plain type must be, for a message; "" if the value is valid.
std::string expectation(const Value& value, const std::string& type) {
  using Int32 = std::numeric_limits<std::int32_t>;
  using Int64 = std::numeric_limits<std::int64_t>;
  static const std::map<std::string, std::pair<std::int64_t, std::int64_t>> ranges{
      {"int32", {Int32::min(), Int32::max()}},
      {"int64", {Int64::min(), Int64::max()}},
      {"count", {0, Int32::max()}},
      {"port", {1, 65535}}};
  const bool is_text = value.kind() == Value::Kind::string;
  const auto& word = value.str();
  if (type == "portOrName") return expectation(value, is_text ? "portName" : "port");
  if (const auto range = ranges.find(type); range != ranges.end()) {
    const auto [least, most] = range->second;
    const auto number = whole_number(value);
    if (!number) return is_text ? "a whole number, without quotes" : "a whole number";
    return *number < least || *number > most ? fmt::format("a number from {} to {}", least, most) : "";
  }
  if (type == "any") return value.is_map() ? "" : "a map";
  if (type == "bool") return value.kind() == Value::Kind::boolean ? "" : "true or false, without quotes";
  if (type == "quantity") return parse_quantity(value).value_or(-1) >= 0 ? "" : "a quantity, such as 500m or 2Gi";
  if (!is_text) return value.is_scalar() ? "text, in quotes" : "text";
  if (type == "time") return is_rfc_3339(word) ? "" : "a time, such as 2026-01-31T12:00:00Z";
  if (word.empty()) return "";
  if (type == "label") return is_dns_label(word, 63) ? "" : "up to 63 lower-case letters, digits and inner dashes";
  if (type == "portName") {
    const bool is_name =
        is_dns_label(word, 15) && !text::has(word, "--") && word.find_first_not_of("0123456789-") != std::string::npos;
    return is_name ? "" : "a port's name of up to 15 lower-case letters, digits and dashes; a number takes no quotes";
  }
  if (type == "text") return text::is_utf8(word) ? "" : "UTF-8";
  auto choices = text::split(type, '|');
  std::erase(choices, "");
  return contains(choices, word) ? "" : (choices.size() > 1 ? "one of " : "") + text::join(choices, ", ");
}

class TypeChecker {
 public:
  Faults faults;

  void check(const Value& value, const Field& field, const std::string& path) {
    if (field.type == "api") {
      if (is_unset(value)) return;
      faults.push_back({path, "refers to an API object, and from 1.34 the kubelet rejects a static pod that does",
                        "remove it; give a value itself, or mount a hostPath", true});
    } else if (field.shape == Field::Shape::one) {
      check_one(value, field, path);
    } else if (field.shape == Field::Shape::list ? !value.is_list() : !value.is_map()) {
      mismatch(value, path, field.shape == Field::Shape::list ? "a list" : "a map");
    } else {
      for (const auto& entry : value.entries()) check_one(entry.value, field, path_of_key(path, entry.key));
      for (std::size_t i = 0; i < value.items().size(); ++i)
        check_one(value.items()[i], field, path_of_item(path, field, value.items()[i], i));
    }
  }

 private:
  void check_one(const Value& value, const Field& field, const std::string& path) {
    if (!field.has_fields()) return mismatch(value, path, expectation(value, field.type));
    if (!value.is_map()) return mismatch(value, path, "a map");
    for (const auto& name : field_names(field)) {
      const auto& inner = *find_field(&field, name);
      if (inner.is_required && is_unset(value[name])) {
        faults.push_back({path, "has no " + name, "give it one"});
      } else if (!value[name].is_null()) {
        check(value[name], inner, path_of_key(path, name));
      }
    }
  }

  void mismatch(const Value& value, const std::string& path, const std::string& expected) {
    if (expected.empty()) return;
    const auto shown = value.is_map()                        ? "a map"
                       : value.is_list()                     ? "a list"
                       : value.is_null()                     ? "empty"
                       : value.kind() == Value::Kind::string ? text::quote(value.str())
                                                             : value.str();
    faults.push_back({path, fmt::format("is {}, but must be {}", shown, expected),
                      text::has(value.str(), "\u00a0")
                          ? "it holds a no-break space, as text from a web page may; type a plain one"
                          : "correct the value"});
  }
};

void drop_unknown(Value& value, const Field& field, const std::string& path, const Faults& kept, Faults& dropped) {
  if (!field.has_fields()) return;
  for (std::size_t i = 0; i < value.items().size(); ++i)
    drop_unknown(value.items()[i], field, path_of_item(path, field, value.items()[i], i), kept, dropped);
  std::vector<doc::Entry> known;
  for (auto& entry : value.entries()) {
    if (const auto* inner = find_field(&field, entry.key)) {
      drop_unknown(entry.value, *inner, path_of_key(path, entry.key), kept, dropped);
    } else {
      const auto meant = text::closest(entry.key, field_names(field));
      Fault fault{path_of_key(path, entry.key), "is no field of a static pod",
                  meant.empty() ? "" : "did you mean " + meant + "?"};
      if (!contains(kept, fault)) {
        dropped.push_back(std::move(fault));
        continue;
      }
    }
    known.push_back(std::move(entry));
  }
  value.entries() = std::move(known);
}

}  // namespace

Faults type_faults(const Value& pod) {
  TypeChecker checker;
  checker.check(pod, pod_field(), "");
  return std::move(checker.faults);
}

Faults drop_unknown_fields(Value& pod, const Faults& kept) {
  Faults dropped;
  drop_unknown(pod, pod_field(), "", kept, dropped);
  return dropped;
}

Value without_repeated_keys(Value value) {
  auto& entries = value.entries();
  std::set<std::string> seen;
  std::reverse(entries.begin(), entries.end());
  std::erase_if(entries, [&](const doc::Entry& entry) { return !seen.insert(entry.key).second; });
  std::reverse(entries.begin(), entries.end());
  for (auto& entry : entries) entry.value = without_repeated_keys(std::move(entry.value));
  for (auto& item : value.items()) item = without_repeated_keys(std::move(item));
  return value;
}

Value tidied(Value pod) {
  if (pod.kind() == Value::Kind::boolean) return pod.truth();
  if (const auto whole = whole_number(pod)) return *whole;
  std::erase_if(pod.entries(),
                [](const doc::Entry& entry) { return entry.value.is_null() || entry.value == Value::list(); });
  for (auto& entry : pod.entries()) entry.value = tidied(std::move(entry.value));
  for (auto& item : pod.items()) item = tidied(std::move(item));
  return pod;
}

std::optional<long double> parse_quantity(const Value& value) {
  if (const auto whole = whole_number(value)) return *whole;
  const auto written = text::trim(value.str());
  static const std::map<std::string, long double> units{
      {"n", 1e-9L},    {"u", 1e-6L},    {"m", 1e-3L},    {"k", 1e3L},     {"M", 1e6L},
      {"G", 1e9L},     {"T", 1e12L},    {"P", 1e15L},    {"E", 1e18L},    {"Ki", 0x1p10L},
      {"Mi", 0x1p20L}, {"Gi", 0x1p30L}, {"Ti", 0x1p40L}, {"Pi", 0x1p50L}, {"Ei", 0x1p60L}};
  const auto end = std::min(written.find_first_not_of("+-.0123456789"), written.size());
  const auto unit = units.find(written.substr(end));
  const auto number = text::parse_real(unit != units.end() ? written.substr(0, end) : written);
  if (!number) return std::nullopt;
  // Kubernetes keeps nine decimals, so 100m and 0.1 are one quantity.
  return std::round(*number * (unit != units.end() ? unit->second : 1) * 1e9L) / 1e9L;
}

}  // namespace etcdboot::manifest
