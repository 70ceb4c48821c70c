#include "lib/backup/aws_profile.hpp"

#include "lib/diag/error.hpp"
#include "lib/doc/decode.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::backup {
namespace {

using Sections = std::map<std::string, AwsProfile::Section>;

Error bad_aws_file(const Origin& place, const std::string& what, const std::string& fix) {
  return {Exit::failed, ProblemId::backup_credentials, place.str() + ": " + what, fix};
}

// `[profile  "my name"]` is the section `profile my name`.
std::string section_name(const std::string& header) {
  const auto words = text::words(header);
  if (words.size() < 2 || !contains(Strings{"profile", "services"}, words[0])) return text::trim(header);
  return words[0] + " " + bare_value(text::cut(header, words[0]).after);
}

// The grammar is that of Python's configparser: a line that is indented more than the last name goes on with its value.
Sections read_sections(const host::Files& files, const std::string& path) {
  constexpr std::size_t largest = 1U << 20U;
  if (!files.exists(path) || files.is_folder(path)) return {};
  const auto bytes = files.read_input(path, largest);
  if (bytes.size() > largest)
    throw bad_aws_file({path}, "this file is larger than 1 MB", "see that AWS's variables name the right files");

  Sections sections;
  AwsProfile::Section* section = nullptr;
  std::string key;
  std::size_t key_indent = 0;
  Origin place{path};
  for (const auto& line : text::split(doc::decode_text(bytes, path), '\n')) {
    ++place.line;
    const auto content = text::trim(line);
    if (content.empty() || content.starts_with('#') || content.starts_with(';')) continue;
    const auto indent = line.find(content.front());
    const auto mark = content.find_first_of("=:");
    if (section != nullptr && !key.empty() && indent > key_indent) {
      auto& value = (*section)[key];
      const auto nested = text::cut(content, "=");
      if (value.empty() && nested.found) (*section)[key + "." + text::trim(nested.before)] = text::trim(nested.after);
      if (!value.empty() || !nested.found) value += " " + content;
    } else if (content.starts_with('[') && text::has(content, "]")) {
      section = &sections[section_name(text::cut(content.substr(1), "]").before)];
      key.clear();
    } else if (section != nullptr && mark != 0 && mark != std::string::npos && mark < 200) {
      key = text::lower(text::trim(content.substr(0, mark)));
      key_indent = indent;
      (*section)[key] = text::trim(content.substr(mark + 1));
    } else {
      throw bad_aws_file(place,
                         section == nullptr ? "this line comes before any [section]" : "this line is not NAME = VALUE",
                         "correct it; AWS's own tools refuse it too");
    }
  }
  return sections;
}

// Every section has the values of `[DEFAULT]` that it does not set itself.
AwsProfile::Section section_in(Sections& sections, const std::string& name) {
  if (!sections.contains(name)) return {};
  auto section = sections[name];
  section.insert(sections["DEFAULT"].begin(), sections["DEFAULT"].end());
  return section;
}

}  // namespace

AwsProfile::AwsProfile(const host::Files& files, host::System& system) : system_(system) {
  name = setting({"AWS_DEFAULT_PROFILE", "AWS_PROFILE"}, "");
  if (name.empty()) name = "default";
  // A systemd service has no HOME.
  const auto home = system.variable("HOME").empty() ? "/root" : system.variable("HOME");
  const auto file = [&](const char* variable, const char* usual) {
    const auto named = system.variable(variable);
    return named.empty() ? path::join(home, usual) : named.starts_with("~/") ? home + named.substr(1) : named;
  };
  credentials_file = file("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials");
  auto credentials = read_sections(files, credentials_file);
  in_credentials = section_in(credentials, name);
  auto config = read_sections(files, file("AWS_CONFIG_FILE", ".aws/config"));
  in_config = section_in(config, name == "default" && !config.contains("profile default") ? name : "profile " + name);
  for (const auto& [key, value] : section_in(config, "services " + setting({}, "services")))
    in_config["services." + key] = value;
}

std::string AwsProfile::operator[](const std::string& key) const {
  return in_credentials.contains(key) ? in_credentials.at(key) : in_config.contains(key) ? in_config.at(key) : "";
}

std::string AwsProfile::setting(const Strings& variables, const std::string& key) const {
  for (const auto& variable : variables) {
    if (auto value = text::trim(system_.variable(variable)); !value.empty()) return value;
  }
  return bare_value((*this)[key]);
}

std::string bare_value(const std::string& value) {
  const auto trimmed = text::trim(value);
  if (trimmed.starts_with('"') || trimmed.starts_with('\''))
    return text::cut(trimmed.substr(1), trimmed.substr(0, 1)).before;
  const auto spaced = text::replace_all(trimmed, "\t", " ");
  return text::trim(text::cut(text::cut(spaced, " #").before, " ;").before);
}

}  // namespace etcdboot::backup
