#pragma once

#include <string>
#include <vector>

namespace etcdboot {

/// A command that we advise the user to run, or several in a row. It keeps words, and only `str` quotes them, so no
/// name or path can change what the shell does.
class ShellCommand {
 public:
  ShellCommand() = default;
  /// From a literal, which is split at its spaces. Every value goes in through `with`.
  ShellCommand(const char* fixed_words);
  /// A command that prints shell code, such as `etcdboot env`, whose output the user's shell is to run.
  static ShellCommand eval(const char* fixed_words);

  /// Adds a word to the last command. It stays one word, whatever characters it has.
  ShellCommand with(std::string word) const;
  /// `next` runs after this command, if this one succeeds.
  ShellCommand then(const ShellCommand& next) const;

  bool empty() const { return steps_.empty(); }
  /// Whether one of the commands begins with these words.
  bool runs(const char* fixed_words) const;
  /// The words of the first command, which must exist.
  const std::vector<std::string>& first_words() const { return steps_.at(0).words; }
  /// One line for a POSIX shell; "" if there is no command.
  std::string str() const;
  /// The line as it stands in a sentence.
  std::string in_backticks() const { return "`" + str() + "`"; }
  bool operator==(const ShellCommand&) const = default;

 private:
  struct Step {
    std::vector<std::string> words;
    bool is_evaluated = false;
    bool operator==(const Step&) const = default;
  };
  std::vector<Step> steps_;
};

}  // namespace etcdboot
