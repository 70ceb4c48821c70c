#include "lib/unit/syntax.hpp"

#include "lib/text/encoding.hpp"

namespace etcdboot::unit {
namespace {

bool is_comment(const std::string& line) { return line.starts_with('#') || line.starts_with(';'); }

bool is_continued(const std::string& line) { return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1; }

// Takes what follows a backslash off `rest`.
std::string take_escaped(std::string_view& rest) {
  if (const auto byte = rest.starts_with('x') ? text::from_hex(rest.substr(1, 2)) : std::nullopt;
      byte && !byte->empty()) {
    rest.remove_prefix(3);
    return *byte;
  }
  const char letter = rest.front();
  rest.remove_prefix(1);
  return {letter == 'n' ? '\n' : letter == 't' ? '\t' : letter};
}

}  // namespace

Directives read_directives(std::string_view text) {
  Directives directives;
  std::string section;
  bool continues = false;
  for (const auto& whole : text::split(text, '\n')) {
    auto line = text::trim(whole);
    if (is_comment(line)) continue;
    const bool is_sequel = continues;
    continues = is_continued(line);
    if (continues) line = text::trim(line.substr(0, line.size() - 1));
    if (is_sequel) {
      directives.back().value += "\n" + line;
    } else if (const auto pair = text::cut(line, "="); pair.found) {
      directives.push_back({section, text::trim(pair.before), text::trim(pair.after)});
    } else {
      if (line.starts_with('[') && line.ends_with(']')) section = line.substr(1, line.size() - 2);
      continues = false;
    }
  }
  return directives;
}

std::string write_directives(const Directives& directives) {
  std::string text;
  std::string section;
  for (const auto& each : directives) {
    if (each.section != section) text += (text.empty() ? "[" : "\n[") + (section = each.section) + "]\n";
    text += each.key + "=" + text::replace_all(each.value, "\n", " \\\n  ") + "\n";
  }
  return text;
}

std::string quote_word(std::string_view word) {
  std::string quoted = "\"";
  for (const char each : word) {
    if (static_cast<unsigned char>(each) < ' ' || each == '\x7f') {
      quoted += "\\x" + text::to_hex({&each, 1});
      continue;
    }
    if (each == '\\' || each == '"') quoted += '\\';
    if (each == '%') quoted += '%';
    quoted += each;
  }
  return quoted + '"';
}

Strings read_words(std::string_view value) {
  Strings words;
  bool is_in_word = false;
  for (char quote = 0; !value.empty();) {
    const char each = value.front();
    value.remove_prefix(1);
    if (quote == 0 && text::has(" \t\n", {&each, 1})) {
      is_in_word = false;
      continue;
    }
    if (!is_in_word) words.emplace_back();
    is_in_word = true;
    if (each == '\\' && !value.empty()) {
      words.back() += take_escaped(value);
    } else if (each == quote) {
      quote = 0;
    } else if (quote == 0 && (each == '"' || each == '\'')) {
      quote = each;
    } else {
      words.back() += each;
    }
  }
  for (auto& word : words) word = text::replace_all(word, "%%", "%");
  return words;
}

std::string write_command(const Strings& words) {
  Strings lines;
  for (const auto& word : words) lines.push_back(quote_word(text::replace_all(word, "$", "$$")));
  return text::join(lines, "\n");
}

Strings read_command(std::string_view value) {
  auto words = read_words(value);
  for (auto& word : words) word = text::replace_all(word, "$$", "$");
  return words;
}

}  // namespace etcdboot::unit
