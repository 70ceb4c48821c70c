#include "lib/net/protobuf.hpp"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "lib/diag/error.hpp"

namespace etcdboot::net {
namespace {

Error malformed(const protozero::exception& error) {
  return Error(std::string("a protobuf message is malformed: ") + error.what());
}

}  // namespace

Message::Message(std::string bytes) : bytes_(std::move(bytes)) {
  try {
    for (protozero::pbf_reader reader(bytes_); reader.next();) {
      const auto tag = reader.tag();
      if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        fields_.push_back({tag, false, reader.get_uint64(), 0});
      } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const auto data = reader.get_view();
        fields_.push_back({tag, true, static_cast<std::uint64_t>(data.data() - bytes_.data()), data.size()});
      } else {
        reader.skip();
      }
    }
  } catch (const protozero::exception& error) {
    throw malformed(error);
  }
}

std::string_view text_field(std::string_view message, unsigned field) {
  try {
    protozero::pbf_reader reader(message.data(), message.size());
    if (!reader.next(field, protozero::pbf_wire_type::length_delimited)) return "";
    const auto data = reader.get_view();
    while (reader.next()) reader.skip();  // The rest must be well-formed too.
    return {data.data(), data.size()};
  } catch (const protozero::exception& error) {
    throw malformed(error);
  }
}

std::uint64_t number_field(std::string_view message, unsigned field) {
  try {
    protozero::pbf_reader reader(message.data(), message.size());
    return reader.next(field, protozero::pbf_wire_type::varint) ? reader.get_uint64() : 0;
  } catch (const protozero::exception& error) {
    throw malformed(error);
  }
}

std::uint64_t Message::number(unsigned field) const {
  const auto* found = first_where(fields_, [&](const Field& each) { return each.tag == field && !each.is_text; });
  return found != nullptr ? found->number_or_offset : 0;
}

std::string_view Message::view(unsigned field) const {
  const auto* found = first_where(fields_, [&](const Field& each) { return each.tag == field && each.is_text; });
  return found != nullptr ? std::string_view(bytes_).substr(found->number_or_offset, found->size) : "";
}

Strings Message::texts(unsigned field) const {
  Strings all;
  for (const auto& each : fields_) {
    if (each.tag == field && each.is_text) all.push_back(bytes_.substr(each.number_or_offset, each.size));
  }
  return all;
}

std::vector<Message> Message::messages(unsigned field) const {
  std::vector<Message> all;
  for (auto& bytes : texts(field)) all.emplace_back(std::move(bytes));
  return all;
}

MessageWriter& MessageWriter::number(unsigned field, std::uint64_t value) {
  protozero::pbf_writer(bytes_).add_uint64(field, value);
  return *this;
}

MessageWriter& MessageWriter::text(unsigned field, std::string_view value) {
  protozero::pbf_writer(bytes_).add_bytes(field, value.data(), value.size());
  return *this;
}

}  // namespace etcdboot::net
