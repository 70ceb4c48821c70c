#include "lib/unit/environment.hpp"

#include <algorithm>

#include "lib/text/strings.hpp"

namespace etcdboot::unit {
namespace {

constexpr std::string_view needs_escape = "\"\\`$";

bool is_blank(char each) { return each == ' ' || each == '\t'; }

class EnvironmentReader {
 public:
  explicit EnvironmentReader(std::string_view text) : text_(text) {}

  Environment read() {
    Environment found;
    for (skip_blanks(); !is_over(); skip_blanks()) {
      const auto start = at_;
      if (!ends_line() && next() != ';' && !read_line(found.variables)) {
        line_ += static_cast<int>(std::ranges::count(text_.substr(counted_, start - counted_), '\n'));
        at_ = counted_ = start;
        found.bad_lines.push_back(line_);
      }
      at_ = std::min(text_.find('\n', at_), text_.size() - 1) + 1;
    }
    return found;
  }

 private:
  bool is_over() const { return at_ >= text_.size(); }
  char next() const { return is_over() ? '\n' : text_[at_]; }
  bool ends_line() const { return next() == '\n' || (next() == '#' && (at_ == 0 || text_[at_ - 1] != '=')); }
  void skip_blanks() {
    while (is_blank(next())) ++at_;
  }

  std::string take_name() {
    const auto start = at_;
    while (next() != '=' && next() != '\n' && !is_blank(next())) ++at_;
    std::string name(text_.substr(start, at_ - start));
    skip_blanks();
    return name;
  }

  bool read_line(Variables& variables) {
    auto name = take_name();
    is_shells_ = name == "export" && next() != '=';
    if (is_shells_) name = take_name();
    for (Variables own; !name.empty(); name = take_name()) {
      // `export NAME` only marks what another line assigns.
      if (next() != '=' && !is_shells_) return false;
      if (next() == '=' && !take_value(own[name])) return false;
      if (!ends_line()) continue;
      for (auto& [key, value] : own) variables[key] = std::move(value);
      return true;
    }
    return false;
  }

  // In a shell a blank ends the value. For systemd only the line does.
  bool take_value(std::string& value) {
    ++at_;
    skip_blanks();
    while (next() != '\n') {
      if (!is_blank(next())) {
        if (!take_piece(value)) return false;
        continue;
      }
      const auto start = at_;
      skip_blanks();
      if (is_shells_ || ends_line()) break;
      value += text_.substr(start, at_ - start);
    }
    return true;
  }

  // One character, or all that stands in a pair of quotes. systemd takes a quote within a value as it is.
  bool take_piece(std::string& value) {
    const bool opens = next() == '"' || (next() == '\'' && (is_shells_ || value.empty()));
    if (!opens) return take_character(value, 0);
    const char quote = text_[at_++];
    while (!is_over() && next() != quote) {
      if (!take_character(value, quote)) return false;
    }
    return at_++ < text_.size();
  }

  bool take_character(std::string& value, char quote) {
    const char each = text_[at_++];
    if (is_shells_ && quote != '\'' && (each == '$' || each == '`')) return false;
    const bool escapes = each == '\\' && quote != '\'' && !is_over() &&
                         (quote == 0 || next() == '\n' || needs_escape.find(next()) != std::string_view::npos);
    if (!escapes) {
      value += each;
    } else if (const char escaped = text_[at_++]; escaped != '\n') {
      value += escaped;
    }
    return true;
  }

  std::string_view text_;
  std::size_t at_ = 0;
  /// The number of the line at the offset `counted_`.
  int line_ = 1;
  std::size_t counted_ = 0;
  bool is_shells_ = false;
};

}  // namespace

std::string write_environment(const Variables& variables) {
  std::string text;
  for (const auto& [name, value] : variables) {
    text += name + "=\"";
    for (const char each : value) {
      if (text::has(needs_escape, {&each, 1})) text += '\\';
      text += each;
    }
    text += "\"\n";
  }
  return text;
}

Environment read_environment(std::string_view text) { return EnvironmentReader(text).read(); }

}  // namespace etcdboot::unit
