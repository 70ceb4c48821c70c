#include "lib/config/cursor.hpp"

#include <fmt/core.h>

#include "lib/text/encoding.hpp"

namespace etcdboot::config {
namespace {

std::string describe_shape(const doc::Value& value) {
  return value.is_map() ? "a map" : value.is_list() ? "a list" : "a single value";
}

}  // namespace

Cursor::Cursor(const doc::Value& value, Origin origin, std::string path, Diagnostics& diagnostics)
    : value_(&value), origin_(std::move(origin)), path_(std::move(path)), diagnostics_(&diagnostics) {}

void Cursor::refuse(const std::string& what, const std::string& fix) const {
  diagnostics_->refuse(origin_, path_ + " " + what, fix);
}

Cursor Cursor::enter(const doc::Entry& entry) const {
  const auto key = text::printable(entry.key.substr(0, 100));
  return {entry.value, at_line(entry.line), path_.empty() ? key : path_ + "." + key, *diagnostics_};
}

Cursor Cursor::child(const std::string& key) const {
  if (!value_->is_map() && !value_->is_null()) {
    refuse("is " + describe_shape(*value_) + ", but must be a map",
           "write its fields indented below it, as `key: value`");
  }
  const doc::Entry* found = nullptr;
  for (const auto& entry : value_->entries()) {
    if (entry.key != key) continue;
    if (found != nullptr) {
      enter(entry).refuse(fmt::format("is a duplicate: it is also on line {}", found->line),
                          "keep one, or put `---` between two documents");
    }
    found = &entry;
  }
  if (found != nullptr) return enter(*found);
  return {(*value_)[key], origin_, path_.empty() ? key : path_ + "." + key, *diagnostics_};
}

Cursor Cursor::operator[](std::string_view dotted) const {
  auto place = *this;
  for (const auto& key : text::split(dotted, '.')) place = place.child(key);
  return place;
}

std::vector<Cursor> Cursor::items() const {
  if (!value_->is_list() && !value_->is_null()) {
    refuse("is " + describe_shape(*value_) + ", but must be a list", "start each item with `- `");
  }
  std::vector<Cursor> result;
  for (const auto& item : value_->items()) {
    result.emplace_back(item, at_line(item.line()), fmt::format("{}[{}]", path_, result.size()), *diagnostics_);
  }
  return result;
}

Field Cursor::verbatim() const {
  if (value_->is_map() || value_->is_list()) {
    refuse("is " + describe_shape(*value_) + ", but must be a single value",
           value_->is_map() ? "put quotes around a value that starts with { or holds `: `"
                            : "write one value, with commas between its items");
    return {};
  }
  auto text = value_->str();
  // The kernel limits the length of a program's argument.
  constexpr std::size_t longest = 100'000;
  if (text.size() > longest) {
    refuse(fmt::format("is longer than {} bytes", longest), "shorten it");
    return {};
  }
  if (!text::is_utf8(text) || text::has(text, std::string(1, '\0'))) {
    refuse("holds a NUL character or a byte that is not UTF-8", "remove it, or save the file as UTF-8");
    return {};
  }
  return {std::move(text), origin_};
}

Field Cursor::field() const {
  auto text = text::trim(verbatim().value);
  if (!text::is_printable(text)) {
    const auto good = text::cut(text::printable(text), "\\x");
    refuse("holds a control character: \\x" + good.after.substr(0, 2),
           "remove it, and check for a quote that is not closed");
    return {};
  }
  return {std::move(text), origin_};
}

Fields Cursor::fields() const {
  Fields result;
  for (const auto& item : items()) {
    if (auto field = item.field()) result.push_back(std::move(field));
  }
  return result;
}

bool Cursor::truth() const {
  const auto word = field();
  if (word && doc::kind_of_plain(word.value) != doc::Value::Kind::boolean) {
    refuse("is " + text::quote(word.value) + ", which is no boolean", "write true or false");
  }
  return doc::Value(word.value).truth();
}

void Cursor::refuse_unknown(const Strings& known) const {
  for (const auto& entry : value_->entries()) {
    if (contains(known, entry.key)) continue;
    const auto meant = text::closest(entry.key, known);
    enter(entry).refuse("is not a known field", meant.empty() ? "the fields here are " + text::join(known, ", ")
                                                              : "did you mean " + meant + "?");
  }
}

void Cursor::warn_of_near_misses(const Strings& read, const Strings& others) const {
  for (const auto& entry : value_->entries()) {
    if (contains(read, entry.key) || contains(others, entry.key)) continue;
    if (const auto meant = text::closest(entry.key, read); !meant.empty()) {
      const auto place = enter(entry);
      diagnostics_->warn(place.origin_, fmt::format("{} is ignored; did you mean {}?", place.path_, meant));
    }
  }
}

}  // namespace etcdboot::config
