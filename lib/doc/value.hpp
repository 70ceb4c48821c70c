#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "lib/text/strings.hpp"

namespace etcdboot::doc {

struct Entry;

/// A YAML or JSON tree. A scalar keeps the text that was typed, and a map its order and any repeated key.
/// Reading what is not there gives null, "" or nothing; it never throws.
class Value {
 public:
  enum class Kind : std::uint8_t { null, boolean, number, string, list, map };

  // Entry is an incomplete type here, so these members are defaulted in value.cpp.
  Value();
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  Value(Kind kind, std::string text, int line = 0);
  Value(std::string text);
  Value(const char* text);
  Value(const Strings& items);
  template <std::integral Number>
  Value(Number number) : Value(Kind::number, std::to_string(number)) {}
  template <std::same_as<bool> Bool>
  requires std::integral<Bool> Value(Bool truth) : Value(Kind::boolean, truth ? "true" : "false") {}

  static Value list(std::vector<Value> items = {});
  static Value map(std::initializer_list<Entry> entries = {});

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::null; }
  bool is_list() const { return kind_ == Kind::list; }
  bool is_map() const { return kind_ == Kind::map; }
  bool is_scalar() const { return !is_null() && !is_list() && !is_map(); }
  int line() const { return line_; }

  const std::string& str() const { return text_; }
  /// True for YAML 1.1's true, yes, y and on, which are what kubeadm takes.
  bool truth() const;
  std::uint64_t number() const;
  /// The text of each item of a list.
  Strings strings() const;

  const std::vector<Value>& items() const { return items_; }
  std::vector<Value>& items() { return items_; }
  const std::vector<Entry>& entries() const { return entries_; }
  std::vector<Entry>& entries() { return entries_; }

  const Value* find(std::string_view key) const;
  const Value& operator[](std::string_view key) const;
  /// The value under `key`, added as null if missing. A value that is not a map is first replaced by an empty map.
  Value& slot(std::string_view key);
  void erase(std::string_view key);
  /// Appends an item. A value that is not a list is first replaced by an empty list.
  void push(Value item);

  /// Equality of content: lines and the order of keys do not count.
  bool operator==(const Value& other) const;

 private:
  Kind kind_ = Kind::null;
  int line_ = 0;
  std::string text_;
  std::vector<Value> items_;
  std::vector<Entry> entries_;
};

struct Entry {
  std::string key;
  Value value;
  int line = 0;
};

/// What a YAML 1.1 reader, such as the kubelet's, takes an unquoted scalar for.
Value::Kind kind_of_plain(std::string_view text);

}  // namespace etcdboot::doc
