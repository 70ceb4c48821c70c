#include "lib/doc/value.hpp"

#include <charconv>

#include "lib/text/units.hpp"

namespace etcdboot::doc {

Value::Value() = default;
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

Value::Value(Kind kind, std::string text, int line) : kind_(kind), line_(line), text_(std::move(text)) {}
Value::Value(std::string text) : Value(Kind::string, std::move(text)) {}
Value::Value(const char* text) : Value(Kind::string, text) {}
Value::Value(const Strings& items) : kind_(Kind::list), items_(items.begin(), items.end()) {}

Value Value::list(std::vector<Value> items) {
  Value result(Kind::list, "");
  result.items_ = std::move(items);
  return result;
}

Value Value::map(std::initializer_list<Entry> entries) {
  Value result(Kind::map, "");
  result.entries_ = entries;
  return result;
}

bool Value::truth() const { return contains(Strings{"true", "yes", "y", "on"}, text::lower(text_)); }

std::uint64_t Value::number() const { return text::parse_unsigned(text_).value_or(0); }

Strings Value::strings() const {
  Strings result;
  for (const auto& item : items_) result.push_back(item.str());
  return result;
}

const Value* Value::find(std::string_view key) const {
  const auto* entry = first_where(entries_, [&](const Entry& each) { return each.key == key; });
  return entry != nullptr ? &entry->value : nullptr;
}

const Value& Value::operator[](std::string_view key) const {
  static const Value null;
  const auto* found = find(key);
  return found != nullptr ? *found : null;
}

Value& Value::slot(std::string_view key) {
  if (!is_map()) *this = map();
  if (auto* entry = first_where(entries_, [&](const Entry& each) { return each.key == key; })) return entry->value;
  entries_.push_back({std::string(key), {}});
  return entries_.back().value;
}

void Value::erase(std::string_view key) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.key == key; });
}

void Value::push(Value item) {
  if (!is_list()) *this = list();
  items_.push_back(std::move(item));
}

bool Value::operator==(const Value& other) const {
  if (kind_ != other.kind_ || text_ != other.text_ || entries_.size() != other.entries_.size()) return false;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const auto& entry = entries_[i];
    const auto* twin = other.entries_[i].key == entry.key ? &other.entries_[i].value : other.find(entry.key);
    if (twin == nullptr || *twin != entry.value) return false;
  }
  return items_ == other.items_;
}

Value::Kind kind_of_plain(std::string_view text) {
  if (text.size() <= 5) {
    static const Strings nulls{"", "~", "null"};
    static const Strings booleans{"true", "false", "yes", "no", "y", "n", "on", "off"};
    static const Strings numbers{".inf", "-.inf", "+.inf", ".nan"};
    const auto word = text::lower(text);
    if (contains(nulls, word)) return Value::Kind::null;
    if (contains(booleans, word)) return Value::Kind::boolean;
    if (contains(numbers, word)) return Value::Kind::number;
  }
  if (text.find_first_of("0123456789+-.") != 0) return Value::Kind::string;
  const auto digits = text::replace_all(text.substr(text[0] == '+' ? 1 : 0), "_", "");
  double real = 0;
  const bool is_real =
      std::from_chars(digits.data(), digits.data() + digits.size(), real).ptr == digits.data() + digits.size();
  const bool is_number = is_real || text::parse_go_signed(digits) || text::parse_go_unsigned(digits);
  return is_number && !digits.empty() ? Value::Kind::number : Value::Kind::string;
}

}  // namespace etcdboot::doc
