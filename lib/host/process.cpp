#include "lib/host/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "lib/diag/cancellation.hpp"
#include "lib/diag/descriptor.hpp"
#include "lib/host/files.hpp"
#include "lib/text/path.hpp"
#include "lib/text/units.hpp"

namespace etcdboot::host {
namespace {

std::string find_program(const std::string& name) {
  if (name.starts_with('/')) return ::access(name.c_str(), X_OK) == 0 ? name : "";
  for (const auto& folder : text::split(environment("PATH"), ':')) {
    auto candidate = path::join(folder, name);
    if (folder.starts_with('/') && ::access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return "";
}

std::vector<char*> pointers_to(const Strings& words) {
  std::vector<char*> pointers;
  for (const auto& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::string collect_output(int pipe) {
  constexpr std::size_t kept = 16384;
  std::string output;
  std::array<char, 4096> buffer{};
  while (!signals().is_due()) {
    pollfd waiting{pipe, POLLIN, 0};
    if (::poll(&waiting, 1, 100) <= 0) continue;
    const auto got = ::read(pipe, buffer.data(), buffer.size());
    if (got <= 0) break;
    output.append(buffer.data(), static_cast<std::size_t>(got));
    if (output.size() > kept) output.erase(0, output.size() - kept);
  }
  return output;
}

}  // namespace

std::optional<Finished> run_program(const Strings& command, const Strings& variables) {
  const auto program = find_program(command.at(0));
  if (program.empty()) return std::nullopt;
  const auto arguments = pointers_to(command);
  const auto environment = pointers_to(variables);
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw system_failure("run " + program);
  const Descriptor reader(ends[0]);
  Descriptor writer(ends[1]);
  const pid_t child = ::fork();
  if (child < 0) throw system_failure("run " + program);
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::dup2(writer.get(), STDOUT_FILENO);
    ::dup2(writer.get(), STDERR_FILENO);
    ::execve(program.c_str(), arguments.data(), environment.data());
    ::_exit(127);
  }
  writer = Descriptor();
  auto output = collect_output(reader.get());
  if (signals().is_due()) ::kill(child, SIGKILL);
  int status = 0;
  ::waitpid(child, &status, 0);
  signals().check();
  return Finished{WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), std::move(output)};
}

bool started_after(int process, const std::string& path) {
  // After the name in brackets, the start time is the 20th field, in ticks since boot.
  const auto line = Files(real_disk()).read("/proc/" + std::to_string(process) + "/stat").value_or("");
  const auto fields = text::words(line.substr(line.rfind(')') + 1));
  struct stat file {};
  timespec now{};
  timespec since_boot{};
  if (fields.size() < 20 || ::stat(path.c_str(), &file) != 0) return false;
  ::clock_gettime(CLOCK_REALTIME, &now);
  ::clock_gettime(CLOCK_BOOTTIME, &since_boot);
  const auto span = [](const timespec& time) { return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec); };
  const auto started =
      Duration(1s) / ::sysconf(_SC_CLK_TCK) * static_cast<std::int64_t>(text::parse_unsigned(fields[19]).value_or(0));
  return span(now) - span(since_boot) + started > span(file.st_mtim);
}

}  // namespace etcdboot::host
