#include "cmd/streams.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cstdio>

#include "lib/diag/cancellation.hpp"

namespace etcdboot::cmd {
namespace {

class RealStreams : public Streams {
 public:
  RealStreams() {
    // A new descriptor gets the lowest number that is free.
    for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
      if (::fcntl(number, F_GETFD) < 0 && ::open("/dev/null", O_RDWR) != number)
        ::_exit(static_cast<int>(Exit::failed));
    }
  }

  void write_output(const std::string& text) override {
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
      throw system_failure("write to standard output");
  }

  void write_message(const std::string& text) override {
    static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
  }

  bool is_output_shown() const override { return ::isatty(STDOUT_FILENO) != 0; }
  bool shows_progress() const override { return ::isatty(STDERR_FILENO) != 0; }

  // One byte at a time, so that a signal can end the wait.
  std::string read_answer() override {
    std::string answer;
    for (char byte = 0; byte != '\n' && answer.size() < 100; signals().check()) {
      pollfd input{STDIN_FILENO, POLLIN, 0};
      if (::poll(&input, 1, 100) <= 0) continue;
      if (::read(STDIN_FILENO, &byte, 1) != 1) break;
      answer += byte;
    }
    // A terminal has echoed the line's end.
    if (::isatty(STDIN_FILENO) == 0) write_message("\n");
    return answer;
  }
};

}  // namespace

Streams& real_streams() {
  static RealStreams instance;
  return instance;
}

}  // namespace etcdboot::cmd
