// etcdboot_manual DIR: writes the man pages, the completion scripts and commands.md from the command tree, and
// refusals.md from the table of ids.
#include <fmt/core.h>

#include <cstdio>

#include "cmd/completion.hpp"
#include "cmd/flag_meanings.hpp"
#include "cmd/help.hpp"
#include "cmd/refusals_page.hpp"
#include "lib/diag/version.hpp"
#include "lib/host/files.hpp"

namespace etcdboot::cmd {
namespace {

std::string roff(const std::string& text) {
  return "\\&" + text::replace_all(text::replace_all(text, "\\", "\\e"), "-", "\\-") + "\n";
}

std::string man_item(const std::string& term, const std::string& meaning) {
  return ".TP\n.B " + roff(term) + roff(meaning);
}

std::string man_head(const std::string& page, const Command& command, const std::string& path) {
  auto text = fmt::format(
      ".TH {} 1 \"\" \"etcdboot {}\" \"etcdboot manual\"\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n.SH SYNOPSIS\n{}",
      text::upper(page), program_version, page, command.summary, roff(usage_line(command, path)));
  return text + ".SH DESCRIPTION\n" + roff(command.summary + ". " + command.description);
}

std::string man_page(const Command& top, const std::string& top_path) {
  auto page = man_head(text::replace_all(top_path, " ", "-"), top, top_path);
  walk(top, top_path, [&](const Command& command, const std::string& path) {
    if (!command.action) return;
    if (!command.phase.empty()) {
      page += man_item(path, command.summary);
      return;
    }
    page += &command == &top
                ? ".SH OPTIONS\n"
                : ".SS " + roff(usage_line(command, path)) + roff(command.summary + ". " + command.description);
    for (const auto* flag : command.accepted_flags()) page += man_item(flag->synopsis(), meaning_of(*flag, path));
    page += ".PP\nExample:\n.B " + roff(example_line(command, path));
    if (command.child("phase") != nullptr) page += ".SH PHASES\n";
  });
  return page + ".SH SEE ALSO\n.BR etcdboot (1)\n";
}

std::string front_page(const Command& root) {
  auto page = man_head(root.name, root, root.name) + ".SH COMMANDS\n";
  for (const auto& command : root.children) page += man_item("etcdboot-" + command.name + "(1)", command.summary);
  return page + ".SH FILES\n" + man_item("/etc/kubernetes/manifests/etcd.yaml", "The static pod.") +
         man_item("/etc/systemd/system/etcdboot-etcd.service", "The unit, for a member under systemd.") +
         man_item("/etc/default/etcdboot", "The variables of the timer's passes.") +
         man_item("/etc/kubernetes/pki/etcd", "The certificates.") +
         man_item("/var/lib/etcdboot", "The node's remembered config, unfinished work and backups.");
}

std::string commands_markdown(const Command& root) {
  std::string page =
      "<!-- Generated from the command tree in cmd; tests/run --refresh rewrites it. -->\n# Commands\n\n"
      "Every command takes `-o`, `--rootfs`, `-v` and `--help`. [Exit statuses and refusals](refusals.md) have their "
      "own page.\n";
  walk(root, root.name, [&](const Command& command, const std::string& path) {
    if (!command.action) return;
    if (!command.phase.empty()) {
      page += fmt::format("- `{}`: {}.\n", text::cut(path, " ").after, command.summary);
      return;
    }
    page += fmt::format("\n## {}\n\n{}\n\n    {}\n", text::trim(text::cut(path, " ").after + " " + command.arguments),
                        text::trim(command.summary + ". " + command.description), example_line(command, path));
    Strings names;
    Strings own;
    for (const auto& name : text::distinct(text::words(command.flags))) {
      const auto& flag = *find_flag("--" + name);
      const auto meaning = meaning_of(flag, path);
      names.push_back("`--" + name + "`");
      if (meaning != flag.help) own.push_back(names.back() + ": " + meaning + ".");
    }
    if (!names.empty()) page += "\nFlags: " + text::join(names, ", ") + ".\n";
    if (!own.empty()) page += "\n" + text::join(own, "\\\n") + "\n";
    if (command.child("phase") != nullptr) page += "\n";
  });
  page += "\n## Flags\n\nThese meanings hold unless a command gives its own above.\n\n| Flag | Meaning |\n|---|---|\n";
  for (const auto& flag : all_flags()) page += fmt::format("| `{}` | {} |\n", flag.synopsis(), flag.help);
  return page;
}

using Section = ProblemInfo::Section;

std::string rows_of(Section section) {
  std::string rows;
  for (const auto& each : all_problems()) {
    if (each.section == section) rows += fmt::format("| {} | {} |\n", each.name, each.help);
  }
  return rows;
}

std::string rows_of_doctor() {
  std::string rows;
  for (const auto& each : all_problems()) {
    const auto help = each.section == Section::doctor ? each.help : each.help_in_doctor;
    if (help.empty()) continue;
    const auto* by_severity = each.severity == Severity::warning ? "No" : "Yes";
    rows += fmt::format("| {} | {} | {} |\n", each.name, help,
                        each.fault_in_doctor.empty() ? by_severity : each.fault_in_doctor);
  }
  return rows;
}

std::string names_with(bool ProblemInfo::*property) {
  Strings names;
  for (const auto& each : all_problems()) {
    if (each.*property) names.emplace_back(each.name);
  }
  return text::join(names, ", ");
}

std::string refusals_markdown() {
  const std::vector<std::pair<const char*, std::string>> parts{
      {"{fatal_rules}", rows_of(Section::fatal_rules)},
      {"{policy_rules}", rows_of(Section::policy_rules)},
      {"{checks}", rows_of(Section::checks)},
      {"{guards}", rows_of(Section::guards)},
      {"{errors}", rows_of(Section::errors)},
      {"{warnings}", rows_of(Section::warnings)},
      {"{doctor}", rows_of_doctor()},
      {"{hints}", rows_of(Section::hints)},
      {"{must_be_named}", names_with(&ProblemInfo::must_be_named)},
      {"{can_pass_by_waiting}", names_with(&ProblemInfo::can_pass_by_waiting)},
  };
  std::string page = refusals_page;
  for (const auto& [placeholder, content] : parts) page = text::replace_all(page, placeholder, content);
  return page;
}

void write_manual(const host::Files& files) {
  constexpr unsigned mode = 0644;
  const auto& root = command_tree();
  files.write("/man1/etcdboot.1", front_page(root), mode);
  for (const auto& command : root.children)
    files.write("/man1/etcdboot-" + command.name + ".1", man_page(command, "etcdboot " + command.name), mode);
  files.write("/bash/etcdboot", bash_completion(), mode);
  files.write("/zsh/_etcdboot", zsh_completion(), mode);
  files.write("/fish/etcdboot.fish", fish_completion(), mode);
  files.write("/commands.md", commands_markdown(root), mode);
  files.write("/refusals.md", refusals_markdown(), mode);
}

}  // namespace
}  // namespace etcdboot::cmd

int main(int count, char** words) {
  try {
    if (count != 2) throw etcdboot::Error("usage: etcdboot_manual DIR");
    etcdboot::cmd::write_manual(etcdboot::host::Files(etcdboot::host::real_disk(), words[1]));
    return 0;
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));
    return 1;
  }
}
