#pragma once

#include <string>
#include <vector>

#include "lib/text/strings.hpp"

/// How systemd reads a unit file.
namespace etcdboot::unit {

struct Directive {
  std::string section;
  std::string key;
  /// As it stands in the file. Continued lines are joined by a line feed.
  std::string value;

  bool operator==(const Directive&) const = default;
};
using Directives = std::vector<Directive>;

Directives read_directives(std::string_view text);
std::string write_directives(const Directives& directives);

/// One word of a directive, in which systemd expands nothing.
std::string quote_word(std::string_view word);
Strings read_words(std::string_view value);
/// A command line in which systemd expands nothing, one word a line.
std::string write_command(const Strings& words);
Strings read_command(std::string_view value);

}  // namespace etcdboot::unit
