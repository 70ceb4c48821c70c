#pragma once

#include <cstdint>
#include <string>

#include "lib/diag/error.hpp"
#include "lib/doc/value.hpp"

namespace etcdboot::phases {

/// How a command speaks with the user while it runs.
class Console {
 public:
  virtual ~Console() = default;

  virtual void step(const std::string& phase, const std::string& text) = 0;
  /// A step that only `-v` shows.
  virtual void detail(const std::string& phase, const std::string& text) = 0;
  virtual void notice(const Notice& notice) = 0;
  virtual void progress(std::uint64_t done, std::uint64_t total) = 0;
  /// Shows the command's report early, for the user to decide on.
  virtual void preview(const doc::Value& report) = 0;
  virtual bool confirm(const std::string& question) = 0;
};

}  // namespace etcdboot::phases
