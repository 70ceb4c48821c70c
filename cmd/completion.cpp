#include "cmd/completion.hpp"

#include <fmt/core.h>

#include "cmd/flag_meanings.hpp"
#include "cmd/tree.hpp"

namespace etcdboot::cmd {
namespace {

// What every script needs to know: the commands, the words that may follow each, and the flags that take a value.
struct Grammar {
  Strings paths;
  std::vector<std::pair<std::string, std::string>> offers;
  Strings valued;

  Grammar() {
    walk(command_tree(), command_tree().name, [&](const Command& command, const std::string& path) {
      Strings words;
      for (const auto& child : command.children) words.push_back(child.name);
      for (const auto* flag : command.accepted_flags()) words.push_back("--" + flag->name);
      words.emplace_back("--help");
      paths.push_back("'" + path + "'");
      offers.emplace_back(paths.back(), text::join(words, " "));
    });
    for (const auto& flag : all_flags()) {
      if (!flag.value.empty()) valued.push_back("--" + flag.name);
    }
  }

  // For bash and zsh: sets `offer` from the typed words in `typed`.
  std::string posix_lookup() const {
    auto script = fmt::format(
        "  local at=etcdboot word offer=\n  for word in \"${{typed[@]}}\"; do\n    case \"$at $word\" in\n      {}) "
        "at=\"$at $word\" ;;\n    esac\n  done\n  case $at in\n",
        text::join(paths, " | "));
    for (const auto& [path, words] : offers) script += fmt::format("    {}) offer='{}' ;;\n", path, words);
    return script + fmt::format(
                        "  esac\n  case $word in\n    -o | --output) offer='text json yaml' ;;\n  esac\n  case $word "
                        "in\n    --output) ;;\n    {}) offer= ;;\n  esac\n",
                        text::join(valued, " | "));
  }
};

}  // namespace

std::string bash_completion() {
  return "# shellcheck shell=bash\n_etcdboot() {\n  local typed=(\"${COMP_WORDS[@]:1:COMP_CWORD-1}\") "
         "current=${COMP_WORDS[COMP_CWORD]}\n" +
         Grammar().posix_lookup() +
         R"(  mapfile -t COMPREPLY < <(compgen -W "$offer" -- "$current" | if [[ $current == -* ]]; then cat; else grep -v '^-'; fi)
}
complete -o default -F _etcdboot etcdboot
)";
}

std::string zsh_completion() {
  return "#compdef etcdboot\n_etcdboot() {\n  local -a typed=(\"${(@)words[2,CURRENT-1]}\")\n" +
         Grammar().posix_lookup() +
         R"(  local -a choices=(${=offer})
  [[ $words[CURRENT] == -* ]] || choices=(${choices:#-*})
  compadd -a choices || _files
}
if [[ $funcstack[1] == _etcdboot ]]; then _etcdboot "$@"; else compdef _etcdboot etcdboot; fi
)";
}

std::string fish_completion() {
  auto script = fmt::format(R"(function __etcdboot_at
    set -l at etcdboot
    for word in (commandline -opc)[2..]
        contains -- "$at $word" {}; and set at "$at $word"
    end
    test "$at" = $argv[1]
end
)",
                            text::join(Grammar().paths, " "));
  walk(command_tree(), command_tree().name, [&](const Command& command, const std::string& path) {
    const auto line = [&](const std::string& what, const std::string& meaning) {
      script += fmt::format("complete -c etcdboot -n \"__etcdboot_at '{}'\" {} -d '{}'\n", path, what,
                            text::replace_all(meaning, "'", "\\'"));
    };
    for (const auto& child : command.children) line("-f -a " + child.name, child.summary);
    for (const auto* flag : command.accepted_flags())
      line("-l " + flag->name + (flag->value.empty() ? "" : " -r"), meaning_of(*flag, path));
  });
  return script;
}

}  // namespace etcdboot::cmd
