#include "lib/diag/shell_command.hpp"

#include "lib/text/strings.hpp"

namespace etcdboot {
namespace {

std::string quoted_if_needed(const std::string& word) {
  constexpr const char* plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
  // zsh expands a word that starts with an equals sign.
  const bool is_plain = !word.empty() && word.front() != '=' && word.find_first_not_of(plain) == std::string::npos;
  return is_plain ? word : text::shell_word(word);
}

}  // namespace

ShellCommand::ShellCommand(const char* fixed_words) {
  if (auto words = text::words(fixed_words); !words.empty()) steps_.push_back({std::move(words)});
}

ShellCommand ShellCommand::eval(const char* fixed_words) {
  ShellCommand command;
  command.steps_.push_back({.words = text::words(fixed_words), .is_evaluated = true});
  return command;
}

ShellCommand ShellCommand::with(std::string word) const {
  auto longer = *this;
  if (empty()) longer.steps_.emplace_back();
  longer.steps_.back().words.push_back(std::move(word));
  return longer;
}

ShellCommand ShellCommand::then(const ShellCommand& next) const {
  auto both = *this;
  append(both.steps_, next.steps_);
  return both;
}

bool ShellCommand::runs(const char* fixed_words) const {
  const auto start = text::words(fixed_words);
  return std::ranges::any_of(
      steps_, [&](const Step& step) { return std::ranges::mismatch(start, step.words).in1 == start.end(); });
}

std::string ShellCommand::str() const {
  Strings commands;
  for (const auto& step : steps_) {
    Strings words;
    for (const auto& word : step.words) words.push_back(quoted_if_needed(word));
    const auto line = text::join(words, " ");
    commands.push_back(step.is_evaluated ? "eval \"$(" + line + ")\"" : line);
  }
  return text::join(commands, " && ");
}

}  // namespace etcdboot
