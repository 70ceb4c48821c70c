#include "cmd/parse.hpp"

#include <CLI/CLI.hpp>

namespace etcdboot::cmd {
namespace {

Error usage_error(const Parsed& parsed, const std::string& what, const std::string& meant = "") {
  return {Exit::invalid, what, meant.empty() ? "see `" + parsed.path + " --help`" : "did you mean " + meant + "?"};
}

// One flag as `--name` or `--name=value`, from the spellings that kubeadm takes too. It may use up the next word.
std::string read_flag(const Parsed& parsed, Strings::const_iterator& word, Strings::const_iterator end) {
  auto parts = text::cut(*word, "=");
  if (!word->starts_with("--") && word->size() > 2 && !parts.found) {
    if (const auto* flag = find_flag(word->substr(0, 2)); flag != nullptr && !flag->value.empty())
      parts = {word->substr(0, 2), word->substr(2), true};
  }
  const auto* flag = find_flag(parts.before);
  if (flag == nullptr) return parts.before;
  const bool has_next = word + 1 != end;
  if (flag->name == "v" && !parts.found) return "--v=" + (has_next && text::parse_unsigned(word[1]) ? *++word : "1");
  if (!flag->value.empty() && !parts.found) {
    if (!has_next || find_flag(word[1]) != nullptr) throw usage_error(parsed, "--" + flag->name + " needs a value");
    parts = {"", *++word, true};
  }
  // An unset shell variable must not quietly turn --rootfs or --config off.
  if (parts.found && parts.after.empty() && (flag->value == "DIR" || flag->value == "FILE"))
    throw usage_error(parsed, "--" + flag->name + " has an empty value");
  return "--" + flag->name + (parts.found ? "=" + parts.after : "");
}

void parse_flags(Parsed& parsed, Strings flags) {
  CLI::App app;
  app.set_help_flag();
  Strings names;
  for (const auto* flag : parsed.command->accepted_flags()) {
    const auto& name = names.emplace_back("--" + flag->name);
    auto& options = parsed.options;
    if (const auto* one = std::get_if<0>(&flag->target))
      app.add_option(name, options.**one)->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    if (const auto* many = std::get_if<1>(&flag->target)) app.add_option(name, options.**many)->allow_extra_args(false);
    if (const auto* on = std::get_if<2>(&flag->target)) app.add_flag(name, options.**on);
  }
  for (const auto& flag : flags) {
    const auto name = text::cut(flag, "=").before;
    if (!contains(names, name))
      throw usage_error(parsed, "`" + parsed.path + "` has no flag " + text::quote(name), text::closest(name, names));
  }
  std::erase_if(flags, [](const std::string& flag) { return flag.find('=') + 1 == flag.size(); });
  std::reverse(flags.begin(), flags.end());
  try {
    app.parse(flags);
  } catch (const CLI::Error& error) {
    throw usage_error(parsed, text::cut(error.what(), " = ").before);
  }
  if (!contains(Strings{"", "text", "json", "yaml"}, parsed.options.output))
    throw Error(Exit::invalid, "-o " + text::quote(parsed.options.output) + " is not a format",
                "write text, json or yaml");
}

void check_words(const Parsed& parsed) {
  const auto& command = *parsed.command;
  const auto& words = parsed.options.words;
  const auto wanted = text::words(command.arguments);
  if (words.size() > wanted.size() && !text::has(command.arguments, "...")) {
    Strings names;
    for (const auto& child : command.children) names.push_back(child.name);
    const auto& stray = words[wanted.size()];
    throw usage_error(
        parsed, "`" + parsed.path + "` has no " + (names.empty() ? "place for " : "command ") + text::quote(stray),
        text::closest(stray, names));
  }
  if (words.size() < wanted.size() && !wanted[words.size()].starts_with('['))
    throw usage_error(parsed, "`" + parsed.path + "` needs " + command.arguments);
}

}  // namespace

Parsed parse(const Strings& arguments) {
  Parsed parsed{&command_tree(), command_tree().name, false, {}};
  auto& words = parsed.options.words;
  Strings flags;
  bool flags_have_ended = false;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    const bool is_flag = word->starts_with('-') && word->size() > 1 && !flags_have_ended;
    const auto* child = words.empty() ? parsed.command->child(*word == "--version" ? "version" : *word) : nullptr;
    if (child != nullptr) {
      parsed.command = child;
      parsed.path += " " + child->name;
    } else if (is_flag ? *word == "--help" || *word == "-h"
                       : *word == "help" && words.empty() && parsed.command->arguments.empty()) {
      parsed.wants_help = true;
    } else if (*word == "--" && is_flag) {
      flags_have_ended = true;
    } else if (is_flag) {
      flags.push_back(read_flag(parsed, word, arguments.end()));
    } else {
      words.push_back(*word);
    }
  }
  if (parsed.wants_help) return parsed;
  check_words(parsed);
  if (!parsed.command->action) return parsed;
  parse_flags(parsed, std::move(flags));
  parsed.options.phase = parsed.command->phase;
  return parsed;
}

}  // namespace etcdboot::cmd
