#include "lib/text/strings.hpp"

#include <fmt/core.h>

#include <charconv>
#include <numeric>
#include <set>

#include "lib/text/encoding.hpp"

namespace etcdboot::text {
namespace {

constexpr std::string_view white_space = " \t\r\n";

std::string shift_letters(std::string_view text, char from, char to) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= from && letter < from + 26) letter = static_cast<char>(letter - from + to);
  }
  return result;
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

// The length of the printable UTF-8 character that `text` starts with, or 0.
std::size_t printable_prefix(std::string_view text) {
  const auto [code, length] = first_character(text);
  const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool layout = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) || code == 0xfeff;
  return control || layout || code == 0xfffe || code == 0xffff ? 0 : length;
}

}  // namespace

std::string trim(std::string_view text) {
  const auto first = text.find_first_not_of(white_space);
  if (first == std::string_view::npos) return "";
  return std::string(text.substr(first, text.find_last_not_of(white_space) - first + 1));
}

std::string lower(std::string_view text) { return shift_letters(text, 'A', 'a'); }
std::string upper(std::string_view text) { return shift_letters(text, 'a', 'A'); }
bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = text.find(from); !from.empty() && at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

Strings split(std::string_view text, char separator) {
  Strings pieces;
  if (text.empty()) return pieces;
  for (auto at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
    pieces.emplace_back(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  pieces.emplace_back(text);
  return pieces;
}

Strings list_items(std::string_view text) {
  Strings items;
  for (const auto& piece : split(text, ',')) {
    if (auto item = trim(piece); !item.empty()) items.push_back(std::move(item));
  }
  return items;
}

Strings words(std::string_view text) {
  Strings result;
  for (auto start = text.find_first_not_of(white_space); start != std::string_view::npos;) {
    const auto end = text.find_first_of(white_space, start);
    result.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(white_space, end);
  }
  return result;
}

std::string join(const Strings& items, std::string_view separator) {
  std::string result;
  for (const auto& item : items) {
    if (&item != items.data()) result += separator;
    result += item;
  }
  return result;
}

Strings distinct(const Strings& items) {
  std::set<std::string_view> seen;
  Strings result;
  for (const auto& item : items) {
    if (seen.insert(item).second) result.push_back(item);
  }
  return result;
}

Cut cut(std::string_view text, std::string_view separator) {
  const auto at = text.find(separator);
  if (at == std::string_view::npos) return {std::string(text), "", false};
  return {std::string(text.substr(0, at)), std::string(text.substr(at + separator.size())), true};
}

std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base) {
  std::uint64_t number = 0;
  const auto* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, number, base);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return number;
}

std::string closest(std::string_view word, const Strings& candidates) {
  std::string best;
  std::size_t bound = (word.size() <= 4 ? 1 : word.size() <= 12 ? 2 : 3) + 1;
  for (const auto& candidate : candidates) {
    if (std::max(word.size(), candidate.size()) - std::min(word.size(), candidate.size()) >= bound) continue;
    if (const auto distance = edit_distance(lower(word), lower(candidate)); distance < bound) {
      bound = distance;
      best = candidate;
    }
  }
  return best;
}

bool is_printable(std::string_view text) {
  while (!text.empty()) {
    const auto length = printable_prefix(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto length = printable_prefix(text);
    if (length == 0) result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    result += text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string printable_lines(std::string_view text) {
  auto lines = split(text, '\n');
  for (auto& line : lines) line = printable(line);
  return join(lines, "\n");
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 200;
  return '"' + printable(text.substr(0, longest)) + (text.size() > longest ? "...\"" : "\"");
}

std::string shell_word(std::string_view text) {
  std::string word = "'";
  while (!text.empty()) {
    // A command substitution would drop a line feed, so a line feed is written literally.
    const auto length = text[0] == '\n' ? 1 : printable_prefix(text);
    if (length == 0) word += fmt::format(R"sh('"$(printf '\{:03o}')"')sh", static_cast<unsigned char>(text[0]));
    word += text[0] == '\'' ? R"('\'')" : text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return word + "'";
}

}  // namespace etcdboot::text
