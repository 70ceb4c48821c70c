#include "lib/etcd/key_patterns.hpp"

#include <set>

namespace etcdboot::etcd {

KeyPatterns::KeyPatterns(const Strings& typed) {
  for (auto text : typed.empty() ? Strings{""} : typed) {
    auto& pattern = patterns_.emplace_back(Pattern{{""}, text.ends_with('$')});
    if (pattern.is_whole) text.pop_back();
    for (std::size_t i = 0; i < text.size(); ++i) {
      const bool is_wildcard =
          text[i] == '*' && (i == 0 || text[i - 1] == '/') && (i + 1 == text.size() || text[i + 1] == '/');
      if (is_wildcard) pattern.parts.emplace_back();
      if (!is_wildcard) pattern.parts.back() += text[i];
    }
  }
}

std::optional<std::size_t> KeyPatterns::Pattern::match(std::string_view key) const {
  std::size_t length = 0;
  for (const auto& part : parts) {
    if (&part != &parts.front()) length = std::min(key.find('/', length), key.size());
    if (!key.substr(length).starts_with(part)) return std::nullopt;
    length += part.size();
  }
  return is_whole && length != key.size() ? std::nullopt : std::optional(length);
}

std::optional<std::size_t> KeyPatterns::match(std::string_view key) const {
  for (const auto& pattern : patterns_) {
    if (const auto length = key.empty() ? std::nullopt : pattern.match(key)) return length;
  }
  return std::nullopt;
}

std::vector<Range> KeyPatterns::ranges() const {
  std::set<std::string> prefixes;
  for (const auto& pattern : patterns_) prefixes.insert(pattern.parts.front());
  std::vector<Range> ranges;
  const std::string* last = nullptr;
  for (const auto& prefix : prefixes) {
    if (last == nullptr || !prefix.starts_with(*last)) ranges.push_back(Range::below(*(last = &prefix)));
  }
  return ranges;
}

std::string_view group_of(std::string_view key, std::size_t skipped, std::size_t depth) {
  // A slash that comes first ends no segment.
  auto slash = key.find('/', skipped + 1);
  if (slash == key.npos) return key;
  for (; depth > 1 && key.find('/', slash + 1) != key.npos; --depth) slash = key.find('/', slash + 1);
  return key.substr(0, slash + 1);
}

}  // namespace etcdboot::etcd
