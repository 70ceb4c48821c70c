#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lib/text/strings.hpp"

/// Protocol buffers by field number, over protozero.
namespace etcdboot::net {

/// A message that was read. A field that is absent, or of another type, reads as 0 or empty.
class Message {
 public:
  /// Throws an Error if the bytes are malformed.
  explicit Message(std::string bytes);

  std::uint64_t number(unsigned field) const;
  /// Valid while this message lives.
  std::string_view view(unsigned field) const;
  std::string text(unsigned field) const { return std::string(view(field)); }
  Strings texts(unsigned field) const;
  Message message(unsigned field) const { return Message(text(field)); }
  std::vector<Message> messages(unsigned field) const;

 private:
  struct Field {
    unsigned tag;
    bool is_text;
    std::uint64_t number_or_offset;
    std::size_t size;
  };

  std::string bytes_;
  std::vector<Field> fields_;
};

class MessageWriter {
 public:
  MessageWriter& number(unsigned field, std::uint64_t value);
  MessageWriter& text(unsigned field, std::string_view value);
  MessageWriter& message(unsigned field, const MessageWriter& inner) { return text(field, inner.bytes_); }
  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

/// As `Message::view`, but with no copy of the message. Throws an Error if that is malformed.
std::string_view text_field(std::string_view message, unsigned field);
std::uint64_t number_field(std::string_view message, unsigned field);

}  // namespace etcdboot::net
