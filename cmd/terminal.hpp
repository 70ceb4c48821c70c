#pragma once

#include <atomic>

#include "cmd/output.hpp"
#include "cmd/streams.hpp"
#include "lib/diag/clock.hpp"
#include "lib/diag/events.hpp"
#include "phases/views/observer.hpp"

namespace etcdboot::cmd {

/// Results go to stdout, and all else to stderr. No text reaches either with a control character in it.
class Terminal : public Events {
 public:
  /// `format` is the value of `-o`.
  Terminal(Streams& streams, const Clock& clock, std::string format);
  /// For `-v`: without it, `detail` prints nothing.
  void show_details() { is_verbose_ = true; }
  bool prints_json() const { return format_ == "json"; }

  void enter_phase(const std::string& name) override { phase_ = name; }
  void step(const std::string& text) override;
  void detail(const std::string& text) override;
  void notice(const Notice& notice) override;
  void progress(std::uint64_t done, std::uint64_t total) override;
  bool confirm(const std::string& question) override;

  /// As text, shows the report early, for the user to decide on, and not again at the end.
  void preview(const Output& output);
  /// These two throw if stdout cannot be written.
  /// `ledger` is null unless the command can change something.
  void print(const Output& output, const phases::Ledger* ledger);
  void print(const std::string& text);
  void print(const Error& error);
  /// Writes to stderr alone, in every format.
  void print_problems(const std::vector<Problem>& problems);

  /// From now on stdout takes only `write_bytes`, and the report goes to stderr. Throws if it is a terminal, or is to
  /// have JSON or YAML.
  void reserve_stdout_for_bytes(const std::string& what);
  void write_bytes(std::string_view bytes) { streams_.write_output(std::string(bytes)); }

 private:
  void tell(const std::string& line);

  Streams& streams_;
  const Clock& clock_;
  std::string format_;
  std::string phase_;
  bool is_verbose_ = false;
  bool has_previewed_ = false;
  bool is_stdout_reserved_ = false;
  std::atomic<bool> shows_bar_ = false;
  Deadline next_bar_;
};

/// `text` with all that has the shape of a bootstrap token or a certificate key blanked out, wherever it was typed.
std::string without_secrets(std::string text);

}  // namespace etcdboot::cmd
