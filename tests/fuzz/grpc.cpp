#include "lib/net/grpc.hpp"

#include <initializer_list>
#include <string>
#include <vector>

#include "tests/fuzz/target.hpp"

namespace {

std::vector<std::string> fields_in(std::initializer_list<std::string_view> pieces) {
  using namespace etcdboot::net;
  std::vector<std::string> fields;
  FrameReader reader;
  for (const auto piece : pieces) {
    reader.feed(piece, [&](const Message& message) {
      for (const auto& inner : message.messages(2)) fields.emplace_back(inner.view(2));
    });
  }
  return fields;
}

}  // namespace

// The first byte says where the stream is split, which must make no difference to what is read.
void fuzz_one(std::string_view input) {
  if (input.empty()) return;
  const auto stream = input.substr(1);
  const auto cut = std::min<std::size_t>(static_cast<unsigned char>(input[0]), stream.size());
  must(fields_in({stream.substr(0, cut), stream.substr(cut)}) == fields_in({stream}));
}
