#include "cmd/terminal.hpp"

#include <fmt/core.h>

#include <utility>

#include "lib/doc/json.hpp"
#include "lib/doc/yaml.hpp"

namespace etcdboot::cmd {
namespace {

doc::Value describe_errors(const std::vector<Problem>& problems, Exit status) {
  const auto usual_id = status == Exit::invalid     ? ProblemId::invalid_input
                        : status == Exit::preflight ? ProblemId::refused
                                                    : ProblemId::failed;
  auto list = doc::Value::list();
  for (const auto& problem : problems) {
    list.push(
        doc::Value::map({{"id", name_of(problem.id == ProblemId::none ? usual_id : problem.id) + problem.id_suffix},
                         {"message", without_secrets(problem.str())},
                         {"fix", without_secrets(problem.fix)}}));
  }
  return list;
}

std::string text_of(const Output& output) { return output.text ? *output.text : doc::to_yaml(output.data); }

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

Terminal::Terminal(Streams& streams, const Clock& clock, std::string format)
    : streams_(streams), clock_(clock), format_(std::move(format)), next_bar_(clock, 0s) {}

void Terminal::tell(const std::string& line) {
  streams_.write_message((shows_bar_.exchange(false) ? "\n" : "") + text::printable(without_secrets(line)) + "\n");
}

void Terminal::step(const std::string& text) { tell("[" + phase_ + "] " + text); }

void Terminal::detail(const std::string& text) {
  if (is_verbose_) step(text);
}

void Terminal::notice(const Notice& notice) {
  tell((notice.warning ? "warning: " : "notice: ") + Problem{notice.origin, notice.what, ""}.str());
}

void Terminal::progress(std::uint64_t done, std::uint64_t total) {
  if ((done != total && !next_bar_.has_passed()) || total == 0) return;
  next_bar_ = Deadline(clock_, 100ms);
  if (!streams_.shows_progress()) return;
  constexpr std::uint64_t width = 30;
  streams_.write_message(fmt::format("\r[{:<30}] {:>3}%  {} of {}\x1b[K", std::string(done * width / total, '='),
                                     done * 100 / total, text::format_size(done), text::format_size(total)));
  shows_bar_ = true;
}

bool Terminal::confirm(const std::string& question) {
  streams_.write_message(text::printable(question) + " [y/N] ");
  const auto answer = text::lower(text::trim(streams_.read_answer()));
  return answer == "y" || answer == "yes";
}

void Terminal::preview(const Output& output) {
  if (format_ == "json" || format_ == "yaml") return;
  print(text_of(output));
  has_previewed_ = true;
}

void Terminal::print(const Output& output, const phases::Ledger* ledger) {
  if (has_previewed_) return;
  if (!prints_json() && (format_ != "yaml" || output.yaml_form == YamlForm::text)) return print(text_of(output));
  auto data = output.data;
  if (ledger != nullptr && (prints_json() || output.yaml_form == YamlForm::report)) {
    data.slot("changed") = !ledger->steps.empty();
    data.slot("dryRun") = ledger->dry_run;
    data.slot("steps") = ledger->steps;
  }
  if (!output.errors.empty()) data.slot("errors") = describe_errors(output.errors, output.status);
  print(prints_json() ? doc::to_json(data) : doc::to_yaml(data));
}

void Terminal::print(const std::string& text) {
  if (shows_bar_.exchange(false)) streams_.write_message("\n");
  if (is_stdout_reserved_) return streams_.write_message(text::printable_lines(text));
  streams_.write_output(text::printable_lines(text));
}

void Terminal::reserve_stdout_for_bytes(const std::string& what) {
  if (format_ == "json" || format_ == "yaml")
    throw Error(Exit::invalid, ProblemId::usage,
                "with `-`, standard output takes " + what + ", and has no room for a report", "leave out -o");
  if (streams_.is_output_shown())
    throw Error(Exit::invalid, ProblemId::usage, "standard output is a terminal, which is no place for " + what,
                "redirect it, or name a file");
  is_stdout_reserved_ = true;
}

void Terminal::print_problems(const std::vector<Problem>& problems) {
  for (const auto& problem : problems) {
    tell((problem.is_sequel() ? "" : "error: ") + problem.str());
    if (!problem.fix.empty()) tell("  fix: " + problem.fix);
  }
}

void Terminal::print(const Error& error) {
  print_problems(error.problems());
  try {
    if (prints_json())
      print(doc::to_json(doc::Value::map({{"errors", describe_errors(error.problems(), error.status())}})));
  } catch (const Error&) {
    // Stdout may be what has failed, and stderr has told of it.
  }
}

}  // namespace etcdboot::cmd
