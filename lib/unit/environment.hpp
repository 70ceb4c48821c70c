#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

/// Files of variables: as systemd reads them, and with the `export` lines of a shell.
namespace etcdboot::unit {

using Variables = std::map<std::string, std::string>;

struct Environment {
  Variables variables = {};
  /// The lines that were left out, as they assign nothing, or need a shell to expand them.
  std::vector<int> bad_lines = {};
};

std::string write_environment(const Variables& variables);
Environment read_environment(std::string_view text);

}  // namespace etcdboot::unit
