#include "cmd/streams.hpp"

#include <fcntl.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <cstdio>

#include "lib/diag/cancellation.hpp"

namespace etcdboot::cmd {
namespace {

class EchoOff {
  termios before_{};

 public:
  EchoOff() : is_terminal(::tcgetattr(STDIN_FILENO, &before_) == 0) {
    if (!is_terminal) return;
    signals().catch_signals();  // Otherwise Ctrl-C would leave the terminal silent.
    auto silent = before_;
    silent.c_lflag = (silent.c_lflag & ~static_cast<tcflag_t>(ECHO)) | ECHONL;
    ::tcsetattr(STDIN_FILENO, TCSANOW, &silent);
  }
  ~EchoOff() {
    if (is_terminal) ::tcsetattr(STDIN_FILENO, TCSANOW, &before_);
  }
  EchoOff(const EchoOff&) = delete;
  EchoOff& operator=(const EchoOff&) = delete;

  const bool is_terminal;
};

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

  std::string read_answer() override {
    auto answer = read_line(100);
    // A terminal has echoed the line's end.
    if (::isatty(STDIN_FILENO) == 0) write_message("\n");
    return answer;
  }

  std::string read_secret(const std::string& prompt) override {
    const EchoOff echo_off;
    if (echo_off.is_terminal) write_message(prompt);
    auto secret = read_line(4096);
    while (secret.ends_with('\n') || secret.ends_with('\r')) secret.pop_back();
    return secret;
  }

 private:
  // One byte at a time, so that a signal can end the wait.
  static std::string read_line(std::size_t longest) {
    std::string line;
    for (char byte = 0; byte != '\n' && line.size() < longest; signals().check()) {
      pollfd input{STDIN_FILENO, POLLIN, 0};
      if (::poll(&input, 1, 100) <= 0) continue;
      if (::read(STDIN_FILENO, &byte, 1) != 1) break;
      line += byte;
    }
    return line;
  }
};

}  // namespace

Streams& real_streams() {
  static RealStreams instance;
  return instance;
}

}  // namespace etcdboot::cmd
