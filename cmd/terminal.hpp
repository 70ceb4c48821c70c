#pragma once

#include "cmd/tree.hpp"
#include "lib/diag/interrupt.hpp"
#include "phases/console.hpp"

namespace etcdboot::cmd {

/// Results go to stdout, and all else to stderr. No text reaches either with a control character in it.
class Terminal : public phases::Console {
 public:
  void configure(const phases::Options& options, Printer printer);

  void step(const std::string& phase, const std::string& text) override;
  void detail(const std::string& phase, const std::string& text) override;
  void notice(const Notice& notice) override;
  void progress(std::uint64_t done, std::uint64_t total) override;
  void preview(const doc::Value& report) override;
  bool confirm(const std::string& question) override;

  void report(const doc::Value& report);
  void error(const Error& error);
  /// Writes to stdout. Throws if that fails.
  void print(const std::string& text);

 private:
  void tell(const std::string& line);

  std::string format_;
  Printer printer_ = nullptr;
  bool is_verbose_ = false;
  bool has_previewed_ = false;
  bool shows_bar_ = false;
  Deadline next_bar_{0s};
};

/// `text` with all that has the shape of a bootstrap token or a certificate key blanked out, wherever it was typed.
std::string without_secrets(std::string text);

}  // namespace etcdboot::cmd
