#pragma once

#include <string>

namespace etcdboot::cmd {

/// Standard input, output and error.
class Streams {
 public:
  virtual ~Streams() = default;

  /// Throws an Error if stdout cannot be written.
  virtual void write_output(const std::string& text) = 0;
  /// Never fails: a message that cannot be shown must not stop a change to the cluster half-way.
  virtual void write_message(const std::string& text) = 0;
  /// Whether a person watches the messages.
  virtual bool shows_progress() const = 0;
  /// Whether a person would see the output.
  virtual bool is_output_shown() const = 0;
  /// One line, or "" at the end of input.
  virtual std::string read_answer() = 0;
  /// One line without its end, which a terminal does not show.
  virtual std::string read_secret(const std::string& prompt) = 0;
};

/// The process's own. Call it before any file is opened: it fills each closed stream, whose number a file would get.
Streams& real_streams();

}  // namespace etcdboot::cmd
