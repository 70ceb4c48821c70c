#include "lib/unit/unit.hpp"

#include <fmt/core.h>

#include "lib/flags/table.hpp"
#include "lib/manifest/invocation.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/text/encoding.hpp"

namespace etcdboot::unit {
namespace {

constexpr const char* heading =
    "# Written by etcdboot. `etcdboot apply` changes it; settings of your own go into a drop-in.\n";
constexpr const char* environment_mark = "\n# Its EnvironmentFile, which only root may read:\n";
constexpr const char* environment_ending = ".env";

bool names_own_environment(const Directive& directive) {
  return directive.key == "EnvironmentFile" &&
         (is_environment_file(directive.value, file) || is_environment_file(directive.value, helper_file));
}

std::string first_word(const Parts& parts, std::string_view key) {
  const auto words = parts.words_of(key);
  return words.empty() ? "" : words.front();
}

// A unit that differs names another environment file. So whichever of the two is renamed last makes the whole change.
std::string text_of(const Parts& parts, const std::string& path) {
  auto directives = parts.directives;
  auto* start = first_where(directives, [](const Directive& each) { return each.key == "ExecStart"; });
  Strings command{first_word(parts, "ExecStart")};
  for (const auto& [name, value] : parts.flags) command.push_back(fmt::format("--{}={}", name, value));
  start->value = write_command(command);
  if (!parts.variables.empty()) {
    const auto digest = text::to_hex(pki::sha256(write_directives(directives))).substr(0, 12);
    directives.insert(directives.begin() + (start - directives.data()),
                      {"Service", "EnvironmentFile", fmt::format("{}.{}{}", path, digest, environment_ending)});
  }
  return join_contents({heading + write_directives(directives), write_environment(parts.variables)});
}

// As a config would have to spell it, where `$(NAME)` is a reference and `$$` a dollar.
std::string as_typed(const std::string& value) {
  return text::has(value, "$(") || text::has(value, "$$") ? text::replace_all(value, "$", "$$") : value;
}

flags::Settings settings_of(const Parts& parts) {
  flags::Settings settings;
  const auto set = [&](const std::string& name, const std::string& value, FlagAs form) {
    const bool variable = form == FlagAs::variable;
    if (!value.empty()) settings.flags[name] = {name, as_typed(value), value, {file}, flags::Scope::node, 1, variable};
  };
  for (const auto& [name, value] : parts.variables) {
    const auto flag = flags::flag_of(name);
    if (flag.empty()) settings.variables[name] = {name, as_typed(value), {file}};
    if (!flag.empty()) set(flag, value, FlagAs::variable);
  }
  for (const auto& [name, value] : parts.flags) set(name, value, FlagAs::argument);
  return settings;
}

member::Spec describe(const Parts& parts, std::string text) {
  const auto binary = first_word(parts, "ExecStart");
  return {terms,
          std::move(text),
          settings_of(parts),
          member::binary_reference(binary, first_word(parts, version_key)),
          binary,
          {{"/", "/"}},
          first_word(parts, certificates_key),
          {}};
}

}  // namespace

Strings Parts::words_of(std::string_view key) const {
  Strings words;
  for (const auto& each : directives) {
    if (each.key == key) append(words, read_words(each.value));
  }
  return words;
}

void Parts::set_flag(const std::string& name, const std::string& value, FlagAs form) {
  const auto variable = flags::variable_of(name);
  flags.erase(name);
  variables.erase(variable);
  if (value.empty()) return;
  (form == FlagAs::variable || flags::masked(name, value) != value ? variables[variable] : flags[name]) = value;
}

Unit::Unit(const Parts& parts, const std::string& path) : Spec(describe(parts, text_of(parts, path))), parts_(parts) {}

Unit::Unit(std::string text, Parts parts) : Spec(describe(parts, std::move(text))), parts_(std::move(parts)) {}

Unit Unit::parse(const std::string& text, const std::string& source) {
  const auto contents = split_contents(text);
  Parts parts{read_directives(contents.unit), {}, read_environment(contents.environment).variables};
  std::erase_if(parts.directives, names_own_environment);
  auto* start = first_where(parts.directives, [](const Directive& each) { return each.key == "ExecStart"; });
  auto words = start != nullptr ? read_command(start->value) : Strings();
  const auto binary = words.empty() ? "" : std::exchange(words.front(), "etcd");
  const auto invocation = manifest::read_invocation(doc::Value::map({{"command", words}}), {});
  if (start == nullptr || !binary.starts_with('/') || invocation.program.size() != 1 || !invocation.strays.empty())
    throw Error(source + " has no ExecStart that is etcd's path and its flags", "correct the file, or remove it");
  start->value = quote_word(binary);
  parts.flags = manifest::flag_values(invocation.layer);
  return {text, std::move(parts)};
}

std::string Unit::user() const { return first_word(parts_, "User"); }

Unit Unit::with_flags(const std::vector<std::pair<std::string, std::string>>& changes) const {
  auto parts = parts_;
  for (const auto& [name, value] : changes) parts.set_flag(name, value);
  return Unit(parts);
}

Unit Unit::as_helper() const {
  auto parts = parts_;
  std::erase_if(parts.directives, [](const Directive& each) {
    return each.section == "Install" || each.key == "Description" || each.key.starts_with("Restart");
  });
  return Unit(parts, helper_file);
}

bool is_unit(std::string_view text) { return text.starts_with("[Service]") || text::has(text, "\n[Service]"); }

Contents split_contents(const std::string& text) {
  const auto parts = text::cut(text, environment_mark);
  Strings lines;
  for (const auto& line : text::split(parts.after, '\n')) lines.push_back(line.substr(line.starts_with("# ") ? 2 : 0));
  return {parts.before, text::join(lines, "\n")};
}

std::string join_contents(const Contents& contents) {
  if (contents.environment.empty()) return contents.unit;
  auto lines = text::split(contents.environment, '\n');
  if (lines.back().empty()) lines.pop_back();
  return contents.unit + environment_mark + "# " + text::join(lines, "\n# ") + "\n";
}

std::string environment_file(const std::string& text) {
  const auto directives = read_directives(split_contents(text).unit);
  const auto* own = first_where(directives, names_own_environment);
  return own != nullptr ? own->value : "";
}

bool is_environment_file(const std::string& path, const std::string& unit_file) {
  return path.starts_with(unit_file + ".") && path.ends_with(environment_ending) &&
         path.find('/', unit_file.size()) == std::string::npos;
}

}  // namespace etcdboot::unit
