#include "cmd/terminal.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "cmd/print.hpp"
#include "lib/doc/json.hpp"
#include "lib/doc/yaml.hpp"

namespace etcdboot::cmd {
namespace {

// A message that cannot be shown must not stop a change to the cluster half-way.
void write_error_stream(const std::string& text) {
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

// One byte at a time, so that a signal can end the wait.
std::string read_answer() {
  std::string answer;
  for (char byte = 0; byte != '\n' && answer.size() < 100; check_interrupt()) {
    pollfd input{STDIN_FILENO, POLLIN, 0};
    if (::poll(&input, 1, 100) <= 0) continue;
    if (::read(STDIN_FILENO, &byte, 1) != 1) break;
    answer += byte;
  }
  return answer;
}

}  // namespace

std::string without_secrets(std::string text) {
  constexpr const char* letters = "abcdefghijklmnopqrstuvwxyz0123456789";
  for (auto start = text.find_first_of(letters); start != std::string::npos;) {
    auto end = std::min(text.find_first_not_of(letters, start), text.size());
    const auto before = std::string_view(text).substr(0, start);
    const bool is_secret_of_token = end - start == 16 && start >= 7 && before.ends_with('.') &&
                                    before.substr(start - 7, 6).find_first_not_of(letters) == std::string::npos;
    const bool is_key =
        end - start == 64 && text.find_first_not_of("0123456789abcdef", start) >= end && !before.ends_with("sha256:");
    if (is_secret_of_token || is_key) {
      text.replace(start, end - start, "(hidden)");
      end = start + 8;
    }
    start = text.find_first_of(letters, end);
  }
  return text;
}

void Terminal::configure(const phases::Options& options, Printer printer) {
  format_ = options.output;
  printer_ = printer;
  is_verbose_ = !options.verbosity.empty() && options.verbosity != "0";
}

void Terminal::tell(const std::string& line) {
  write_error_stream((std::exchange(shows_bar_, false) ? "\n" : "") + text::printable(without_secrets(line)) + "\n");
}

void Terminal::step(const std::string& phase, const std::string& text) { tell("[" + phase + "] " + text); }

void Terminal::detail(const std::string& phase, const std::string& text) {
  if (is_verbose_) step(phase, text);
}

void Terminal::notice(const Notice& notice) {
  tell((notice.warning ? "warning: " : "notice: ") + Problem{notice.origin, notice.what, ""}.str());
}

void Terminal::progress(std::uint64_t done, std::uint64_t total) {
  if ((done != total && !next_bar_.has_passed()) || total == 0) return;
  next_bar_ = Deadline(100ms);
  if (::isatty(STDERR_FILENO) == 0) return;
  constexpr std::uint64_t width = 30;
  write_error_stream(fmt::format("\r[{:<30}] {:>3}%  {} of {}\x1b[K", std::string(done * width / total, '='),
                                 done * 100 / total, text::format_size(done), text::format_size(total)));
  shows_bar_ = true;
}

void Terminal::preview(const doc::Value& report) {
  if (format_ == "json" || format_ == "yaml") return;
  this->report(report);
  has_previewed_ = true;
}

bool Terminal::confirm(const std::string& question) {
  write_error_stream(text::printable(question) + " [y/N] ");
  const auto answer = text::lower(text::trim(read_answer()));
  if (::isatty(STDIN_FILENO) == 0) write_error_stream("\n");
  return answer == "y" || answer == "yes";
}

void Terminal::report(const doc::Value& report) {
  if (has_previewed_) return;
  print(format_ == "json"                             ? doc::to_json(report)
        : format_ == "yaml" && printer_ != print_text ? doc::to_yaml(report)
                                                      : printer_(report));
}

void Terminal::print(const std::string& text) {
  if (std::exchange(shows_bar_, false)) write_error_stream("\n");
  const auto safe = text::printable(text, true);
  if (std::fwrite(safe.data(), 1, safe.size(), stdout) != safe.size() || std::fflush(stdout) != 0)
    throw system_failure("write to standard output");
}

void Terminal::error(const Error& error) {
  for (const auto& problem : error.problems()) {
    tell((problem.is_sequel ? "" : "error: ") + problem.str());
    if (!problem.fix.empty()) tell("  fix: " + problem.fix);
  }
}

}  // namespace etcdboot::cmd
