#pragma once

#include <cstdint>
#include <string>

#include "lib/diag/error.hpp"

namespace etcdboot {

/// What a command tells the user while it runs, and asks.
class Events {
 public:
  virtual ~Events() = default;

  /// Files the steps that follow under this name.
  virtual void enter_phase(const std::string& name) = 0;
  virtual void step(const std::string& text) = 0;
  /// A step that only `-v` shows.
  virtual void detail(const std::string& text) = 0;
  virtual void notice(const Notice& notice) = 0;
  virtual void progress(std::uint64_t done, std::uint64_t total) = 0;
  virtual bool confirm(const std::string& question) = 0;

  void note(const std::string& text) { notice({false, {}, text}); }
  void warn(const std::string& text) { notice({true, {}, text}); }
  /// Runs work whose failure must not stop the command, and then warns of the error, with `advice` after it.
  template <class Work>
  void warn_on_failure(Work work, const std::string& advice = "") {
    try {
      work();
    } catch (const Error& error) {
      warn(error.what() + (advice.empty() ? "" : "; " + advice));
    }
  }
  /// Shows the notices, and throws the problems.
  void report(const Diagnostics& diagnostics) {
    for (const auto& each : diagnostics.notices) notice(each);
    diagnostics.raise();
  }
};

}  // namespace etcdboot
