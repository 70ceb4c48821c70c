#include "cmd/parse.hpp"

#include <CLI/CLI.hpp>

#include "lib/member/secrets.hpp"

namespace etcdboot::cmd {
namespace {

Error usage_error(const Parsed& parsed, const std::string& what, const std::string& meant = "") {
  return {Exit::invalid, ProblemId::usage, what,
          meant.empty() ? "see `" + parsed.path + " --help`" : "did you mean " + meant + "?"};
}

// The command line with kubeadm's spellings, which CLI11 would not take, written as `--name` or `--name=value`.
struct Respelled {
  Strings words;
  /// What follows `--`.
  Strings plain_words;
  /// The flags as they were typed, known or not.
  Strings flags;
  /// The first flag that lacks its value.
  std::string fault;
  std::string format;
  bool wants_help = false;

  explicit Respelled(const Strings& typed) {
    for (auto word = typed.begin(); word != typed.end(); ++word) {
      if (*word == "--") {
        plain_words.assign(word + 1, typed.end());
        return;
      }
      if (*word == "--help" || *word == "-h" || (*word == "help" && words.empty())) {
        wants_help = true;
      } else if (*word == "--version" || !word->starts_with('-') || *word == "-") {
        words.push_back(*word == "--version" ? "version" : *word);
      } else {
        read_flag(word, typed.end());
      }
    }
  }

  // It may use up the next word.
  void read_flag(Strings::const_iterator& word, Strings::const_iterator end) {
    auto parts = text::cut(*word, "=");
    if (!word->starts_with("--") && word->size() > 2 && !parts.found) {
      if (const auto* flag = find_flag(word->substr(0, 2)); flag != nullptr && !flag->value.empty())
        parts = {word->substr(0, 2), word->substr(2), true};
    }
    const auto* flag = find_flag(parts.before);
    const auto name = flag != nullptr ? "--" + flag->name : parts.before;
    add_once(flags, name);
    if (flag == nullptr) return;
    const bool has_next = word + 1 != end;
    if (flag->name == "v" && !parts.found) {
      parts = {"", has_next && text::parse_unsigned(word[1]) ? *++word : "1", true};
    } else if (!flag->value.empty() && !parts.found && has_next && find_flag(word[1]) == nullptr) {
      parts = {"", *++word, true};
    }
    if (fault.empty() && !flag->value.empty() && !parts.found) fault = name + " needs a value";
    // An unset shell variable must not quietly turn --rootfs, --config or --at off.
    if (fault.empty() && parts.after.empty() &&
        contains(Strings{"DIR", "FILE", "ID", "MOMENT", "SNAPSHOT"}, flag->value))
      fault = name + " has an empty value";
    if (flag->name == "output" && !parts.after.empty()) format = parts.after;
    if (!parts.after.empty()) words.push_back(name + "=" + parts.after);
    if (flag->value.empty() && !parts.found) words.push_back(name);
  }
};

// Only the subcommands that a word names are made, since making the whole tree takes as long as a render.
void add_subcommands(CLI::App& app, const Command& command, const Strings& words, Parsed& parsed) {
  app.require_subcommand(0, 1);
  for (const auto& child : command.children) {
    if (!contains(words, child.name)) continue;
    auto* sub = app.add_subcommand(child.name);
    sub->preparse_callback([sub, &child, &words, &parsed](std::size_t /*left*/) {
      parsed.command = &child;
      parsed.path += " " + child.name;
      add_subcommands(*sub, child, words, parsed);
    });
  }
}

// Flags stand anywhere, so they all belong to the root, and the command's own are told apart afterwards.
void parse_words(const Respelled& typed, Parsed& parsed) {
  CLI::App app;
  app.set_help_flag();
  app.fallthrough()->allow_extras();
  std::map<std::string, Strings> values;
  std::map<std::string, bool> switches;
  for (const auto& name : typed.flags) {
    const auto* flag = find_flag(name);
    if (flag != nullptr && flag->value.empty()) app.add_flag(name, switches[flag->name]);
    if (flag != nullptr && !flag->value.empty()) app.add_option(name, values[flag->name])->allow_extra_args(false);
  }
  add_subcommands(app, command_tree(), typed.words, parsed);
  try {
    app.parse(Strings(typed.words.rbegin(), typed.words.rend()));
  } catch (const CLI::Error& error) {
    throw usage_error(parsed, text::cut(error.what(), " = ").before);
  }
  auto& arguments = parsed.arguments = {app.remaining(true), std::move(values), parsed.command->phase};
  append(arguments.words, typed.plain_words);
  std::erase_if(arguments.flags, [](const auto& flag) { return flag.second.empty(); });
  for (const auto& [name, is_on] : switches) {
    if (is_on) arguments.flags[name] = {"true"};
  }
}

void check_flags(const Respelled& typed, const Parsed& parsed) {
  Strings names;
  for (const auto* flag : parsed.command->accepted_flags()) names.push_back("--" + flag->name);
  for (const auto& name : typed.flags) {
    if (!contains(names, name))
      throw usage_error(parsed, "`" + parsed.path + "` has no flag " + text::quote(member::shown_word(name)),
                        text::closest(name, names));
  }
  if (!contains(Strings{"", "text", "json", "yaml"}, typed.format))
    throw Error(Exit::invalid, ProblemId::usage, "-o " + text::quote(typed.format) + " is not a format",
                "write text, json or yaml");
}

// What people type who know other tools, and the command that does that here.
std::string command_meant_by(const std::string& word) {
  static const std::map<std::string, std::string> meant{
      {"upgrade",
       "`etcdboot config upload --config FILE` with the new release, and then `etcdboot apply` on each node"},
      {"downgrade",
       "`etcdboot config upload --config FILE` with the old release, and then `etcdboot apply` on each node"},
      {"backup", "`etcdboot snapshot save FILE`"},
      {"restore", "`etcdboot snapshot restore FILE`"},
      {"health", "`etcdboot status`, or `etcdboot doctor` for a closer look"}};
  const auto found = meant.find(word);
  return found != meant.end() ? found->second : "";
}

void check_words(const Parsed& parsed) {
  const auto& command = *parsed.command;
  const auto& words = parsed.arguments.words;
  const auto wanted = text::words(command.arguments);
  if (words.size() > wanted.size() && !text::has(command.arguments, "...")) {
    Strings names;
    for (const auto& child : command.children) names.push_back(child.name);
    const auto& stray = words[wanted.size()];
    const auto meant = &command == &command_tree() ? command_meant_by(stray) : "";
    // It may be the password, or a piece of it.
    if (parsed.arguments.has("user") || parsed.arguments.has("password"))
      throw usage_error(parsed, "`" + parsed.path + "` has a word too many; write a login as --user NAME:PASSWORD");
    throw usage_error(parsed,
                      "`" + parsed.path + "` has no " + (names.empty() ? "place for " : "command ") +
                          text::quote(member::shown_word(stray)),
                      meant.empty() ? text::closest(stray, names) : meant);
  }
  if (words.size() < wanted.size() && !wanted[words.size()].starts_with('['))
    throw usage_error(parsed, "`" + parsed.path + "` needs " + command.arguments);
}

}  // namespace

Parsed parse(const Strings& words) {
  const Respelled typed(words);
  Parsed parsed{&command_tree(), command_tree().name, typed.wants_help, {}};
  parse_words(typed, parsed);
  if (!typed.fault.empty()) throw usage_error(parsed, typed.fault);
  const auto& rest = parsed.arguments.words;
  if (!rest.empty() && rest.front() == "help" && parsed.command->arguments.empty()) parsed.wants_help = true;
  if (parsed.wants_help) return parsed;
  // The value of an unknown flag is a stray word, and may be a password.
  if (parsed.command->action) check_flags(typed, parsed);
  check_words(parsed);
  return parsed;
}

std::string format_in(const Strings& words) { return Respelled(words).format; }

}  // namespace etcdboot::cmd
