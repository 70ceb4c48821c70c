#include "lib/host/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "lib/diag/clock.hpp"
#include "lib/diag/descriptor.hpp"
#include "lib/host/files.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::host {
namespace {

constexpr std::size_t kept_output = 16384;

std::vector<char*> pointers_to(const Strings& words) {
  std::vector<char*> pointers;
  for (const auto& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

class RealChild : public Child {
 public:
  /// `errors` receives the child's stderr. If it is empty, stderr is mixed into the output.
  RealChild(std::string program, const Strings& command, const Strings& variables, Descriptor errors, Input input = {})
      : program_(std::move(program)), errors_(std::move(errors)), input_(std::move(input)) {
    const auto arguments = pointers_to(command);
    const auto environment = pointers_to(variables);
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw system_failure("run " + program_);
    output_ = Descriptor(ends[0]);
    const Descriptor writer(ends[1]);
    // A write to a socket can be told to raise no SIGPIPE.
    Descriptor reader;
    if (input_) {
      if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throw system_failure("run " + program_);
      reader = Descriptor(ends[0]);
      feeder_ = Descriptor(ends[1]);
    }

    id_ = ::fork();
    if (id_ < 0) throw system_failure("run " + program_);
    if (id_ != 0) return;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (reader) ::dup2(reader.get(), STDIN_FILENO);
    ::dup2(writer.get(), STDOUT_FILENO);
    ::dup2(errors_ ? errors_.get() : writer.get(), STDERR_FILENO);
    ::execve(program_.c_str(), arguments.data(), environment.data());
    ::_exit(127);
  }

  ~RealChild() override {
    if (status_) return;
    ::kill(id_, SIGKILL);
    ::waitpid(id_, nullptr, 0);
  }

  RealChild(const RealChild&) = delete;
  RealChild& operator=(const RealChild&) = delete;

  std::string read(std::size_t size, Duration stall) override {
    std::string bytes(size, '\0');
    std::size_t filled = 0;
    for (Deadline deadline(real_clock(), stall); filled < size; signals().check()) {
      if (deadline.has_passed())
        throw Error(Exit::failed, ProblemId::timed_out,
                    program_ + " has written nothing for " + text::format_duration(stall), "");
      std::array waiting{pollfd{output_.get(), POLLIN, 0}, pollfd{feeder_.get(), POLLOUT, 0}};
      if (::poll(waiting.data(), waiting.size(), 100) <= 0) continue;
      if (waiting[1].revents != 0) {
        feed();
        deadline = Deadline(real_clock(), stall);
      }
      if (waiting[0].revents == 0) continue;
      const auto got = ::read(output_.get(), &bytes[filled], size - filled);
      if (got <= 0) break;
      filled += static_cast<std::size_t>(got);
      deadline = Deadline(real_clock(), stall);
    }
    bytes.resize(filled);
    return bytes;
  }

  std::optional<Finished> ended(Duration patience) override {
    const auto is_over = [this] {
      if (int status = 0; !status_ && ::waitpid(id_, &status, WNOHANG) != 0)
        status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
      return status_.has_value();
    };
    poll_until(real_clock(), patience, is_over, 200us);
    return status_ ? std::optional(Finished{*status_, last_errors()}) : std::nullopt;
  }

 private:
  void feed() {
    if (unsent_.empty()) unsent_ = input_();
    const auto sent =
        unsent_.empty() ? 0 : ::send(feeder_.get(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0) {
      unsent_.erase(0, static_cast<std::size_t>(sent));
    } else if (sent == 0 || errno == EPIPE || errno == ECONNRESET) {
      feeder_ = Descriptor();
    } else if (errno != EAGAIN && errno != EINTR) {
      throw system_failure("write to " + program_);
    }
  }

  std::string last_errors() const {
    std::string bytes(kept_output, '\0');
    const auto start = std::max<off_t>(::lseek(errors_.get(), 0, SEEK_END) - static_cast<off_t>(kept_output), 0);
    bytes.resize(
        static_cast<std::size_t>(std::max<ssize_t>(::pread(errors_.get(), bytes.data(), bytes.size(), start), 0)));
    return bytes;
  }

  std::string program_;
  Descriptor errors_;
  Descriptor output_;
  Input input_;
  Descriptor feeder_;
  std::string unsent_;
  pid_t id_ = 0;
  std::optional<int> status_;
};

}  // namespace

std::string find_program(const std::string& name) {
  if (name.starts_with('/')) return ::access(name.c_str(), X_OK) == 0 ? name : "";
  for (const auto& folder : text::split(environment("PATH"), ':')) {
    auto candidate = path::join(folder, name);
    if (folder.starts_with('/') && ::access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return "";
}

std::optional<Finished> run_program(const Strings& command, const Strings& variables) {
  constexpr auto unbounded = 24h * 365;
  const auto program = find_program(command.at(0));
  if (program.empty()) return std::nullopt;

  RealChild child(program, command, variables, Descriptor());
  std::string output;
  for (std::string more; !(more = child.read(kept_output, unbounded)).empty();) {
    output += more;
    output.erase(0, output.size() - std::min(output.size(), kept_output));
  }
  const auto status = child.ended(unbounded).value_or(Finished{127, ""}).status;
  signals().check();
  return Finished{status, std::move(output)};
}

std::unique_ptr<Child> start_program(const Strings& command, const Strings& variables, Input input) {
  const auto program = find_program(command.at(0));
  if (program.empty()) return nullptr;
  // stderr goes to a file and not a pipe, so that the child never blocks on it.
  Descriptor errors(::memfd_create("errors", MFD_CLOEXEC));
  if (!errors) throw system_failure("run " + program);
  return std::make_unique<RealChild>(program, command, variables, std::move(errors), std::move(input));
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
