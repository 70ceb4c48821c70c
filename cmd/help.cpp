#include "cmd/help.hpp"

#include <fmt/core.h>

#include "cmd/flag_meanings.hpp"

namespace etcdboot::cmd {
namespace {

// Breaks text into lines of at most 100 columns, all but the first indented.
std::string wrapped(const std::string& paragraph, std::size_t indent) {
  std::string result;
  auto column = indent;
  for (const auto& word : text::words(paragraph)) {
    const bool breaks = column + 1 + word.size() > 100;
    if (!result.empty()) result += breaks ? "\n" + std::string(indent, ' ') : " ";
    column = (breaks ? indent : column + 1) + word.size();
    result += word;
  }
  return result + "\n";
}

std::string help_item(const std::string& term, const std::string& meaning, std::size_t width) {
  const auto gap = term.size() + 2 > width ? "\n" + std::string(width + 2, ' ') : std::string(width - term.size(), ' ');
  return "  " + term + gap + wrapped(meaning, width + 2);
}

}  // namespace

std::string usage_line(const Command& command, const std::string& path) {
  return text::join(text::words(path + (command.action ? " " + command.arguments + " [flags]" : " COMMAND")), " ");
}

std::string example_line(const Command& command, const std::string& path) {
  if (command.action) return text::trim(path + " " + command.example);
  return example_line(command.children.front(), path + " " + command.children.front().name);
}

std::string help_text(const Command& command, const std::string& path) {
  auto help = command.summary + ".\n";
  if (!command.description.empty()) help += "\n" + wrapped(command.description, 0);
  help += fmt::format("\nUsage:\n  {}\n\nExample:\n  {}\n", usage_line(command, path), example_line(command, path));
  if (!command.children.empty()) help += "\nCommands:\n";
  std::size_t width = 0;
  for (const auto& child : command.children) width = std::max(width, child.name.size() + 2);
  for (const auto& child : command.children) help += help_item(child.name, child.summary, width);
  if (command.action) help += "\nFlags:\n";
  for (const auto* flag : command.accepted_flags()) help += help_item(flag->synopsis(), meaning_of(*flag, path), 34);
  return help;
}

}  // namespace etcdboot::cmd
