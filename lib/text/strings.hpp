#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace etcdboot {

using Strings = std::vector<std::string>;

template <class Range, class Item>
bool contains(const Range& range, const Item& item) {
  return std::find(range.begin(), range.end(), item) != range.end();
}

template <class Item>
void add_once(std::vector<Item>& items, const Item& item) {
  if (!contains(items, item)) items.push_back(item);
}

template <class Item>
void append(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

/// The first item that satisfies `test`, or null.
template <class Range, class Test>
auto first_where(Range& range, Test test) -> decltype(&*range.begin()) {
  const auto found = std::find_if(range.begin(), range.end(), test);
  return found == range.end() ? nullptr : &*found;
}

}  // namespace etcdboot

namespace etcdboot::text {

std::string trim(std::string_view text);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
bool has(std::string_view text, std::string_view part);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// Every piece between separators, untrimmed; none for empty text.
Strings split(std::string_view text, char separator);
/// The trimmed, non-empty items of a comma-separated list.
Strings list_items(std::string_view text);
/// The words between runs of white space.
Strings words(std::string_view text);
std::string join(const Strings& items, std::string_view separator);
/// `items` without repeats, in the order of first appearance.
Strings distinct(const Strings& items);

struct Cut {
  std::string before;
  std::string after;
  bool found = false;
};
/// Splits at the first `separator`. Without one, all of the text is `before`.
Cut cut(std::string_view text, std::string_view separator);

/// Digits alone, in `base`; nothing on overflow or any other character.
std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base = 10);

/// The candidate that `word` is most likely a typo for, or "" if none is close.
std::string closest(std::string_view word, const Strings& candidates);

/// Whether `text` is valid UTF-8 without control characters or line separators.
bool is_printable(std::string_view text);
/// `text` with every character that a terminal would act on spelled as \xNN.
std::string printable(std::string_view text);
/// As `printable`, but line feeds stay.
std::string printable_lines(std::string_view text);
/// A value as messages show it: in quotes, printable, and cut if long.
std::string quote(std::string_view text);
/// One printable word that a POSIX shell reads as exactly `text`.
std::string shell_word(std::string_view text);

}  // namespace etcdboot::text
