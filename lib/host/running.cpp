// What /proc shows of the processes that others have started.
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>

#include "lib/diag/error.hpp"
#include "lib/host/files.hpp"
#include "lib/host/process.hpp"

namespace etcdboot::host {
namespace {

// "" if the process has ended, or is another user's.
std::string target_of(const std::string& link) {
  std::error_code ignored;
  return std::filesystem::read_symlink(link, ignored);
}

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code ignored;
  return std::filesystem::equivalent(a, b, ignored);
}

Strings strings_in(const Files& files, const std::string& path) {
  auto text = files.read(path).value_or("");
  if (text.ends_with('\0')) text.pop_back();
  return text::split(text, '\0');
}

// Of the host's hierarchies, systemd keeps its units in the unified one or in its own, and leaves the other flat.
std::string control_group_in(const std::string& table) {
  std::string group;
  for (const auto& line : text::split(table, '\n')) {
    const auto entry = text::cut(text::cut(line, ":").after, ":");
    const bool is_systemds = entry.before.empty() || entry.before == "name=systemd";
    if (is_systemds && std::ranges::count(entry.after, '/') >= std::ranges::count(group, '/')) group = entry.after;
  }
  return group;
}

unsigned user_in(const std::string& status) {
  const auto ids = text::words(text::cut(status, "\nUid:").after);
  return static_cast<unsigned>(text::parse_unsigned(ids.empty() ? "" : ids.front()).value_or(0));
}

void read_priorities(const std::string& stat, Process& process) {
  // After the name in brackets, the parent is the 2nd field and the niceness the 17th.
  const auto fields = text::words(stat.substr(stat.rfind(')') + 1));
  if (fields.size() < 17) throw Error("the process has ended");
  process.parent = static_cast<int>(text::parse_unsigned(fields[1]).value_or(0));
  process.nice = static_cast<int>(text::parse_go_signed(fields[16]).value_or(0));
  constexpr int of_one_process = 1;
  const auto both = static_cast<unsigned>(std::max(::syscall(SYS_ioprio_get, of_one_process, process.id), 0L));
  process.io_class = both >> 13U;
  process.io_level = both & 7U;
}

}  // namespace

std::vector<Process> find_processes(const std::function<bool(const std::string&)>& is_wanted) {
  const Files files(real_disk());
  const auto network = target_of("/proc/self/ns/net");
  constexpr std::string_view gone = " (deleted)";
  std::vector<Process> found;
  for (const auto& name : files.list("/proc")) {
    const auto id = text::parse_unsigned(name);
    const auto folder = "/proc/" + name;
    Process process{static_cast<int>(id.value_or(0)), id ? target_of(folder + "/exe") : ""};
    process.is_program_gone = process.program.ends_with(gone);
    if (process.is_program_gone) process.program.resize(process.program.size() - gone.size());
    if (process.program.empty() || !is_wanted(process.program) || target_of(folder + "/ns/net") != network) continue;
    try {
      process.arguments = strings_in(files, folder + "/cmdline");
      process.variables = strings_in(files, folder + "/environ");
      process.folder = target_of(folder + "/cwd");
      process.root = is_same_file(folder + "/root", "/") ? "" : folder + "/root";
      process.control_group = control_group_in(files.read(folder + "/cgroup").value_or(""));
      process.user = user_in(files.read(folder + "/status").value_or(""));
      read_priorities(files.read(folder + "/stat").value_or(""), process);
      if (!process.arguments.empty()) found.push_back(std::move(process));
    } catch (const Error&) {
      continue;  // The process has ended meanwhile.
    }
  }
  return found;
}

}  // namespace etcdboot::host
