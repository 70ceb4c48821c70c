#include "lib/net/grpc.hpp"

#include "tests/fuzz/target.hpp"

// The first byte says where the stream is split.
void fuzz_one(std::string_view input) {
  using namespace etcdboot::net;
  if (input.empty()) return;
  const auto cut = std::min<std::size_t>(static_cast<unsigned char>(input[0]), input.size() - 1);
  FrameReader reader;
  for (const auto piece : {input.substr(1, cut), input.substr(1 + cut)}) {
    reader.feed(piece, [&](const Message& message) {
      for (const auto& inner : message.messages(2)) must(inner.view(2).size() < input.size());
    });
  }
}
