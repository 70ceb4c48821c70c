#include "lib/net/grpc.hpp"

#include <fmt/core.h>

#include <utility>

#include "lib/text/encoding.hpp"

namespace etcdboot::net {
namespace {

constexpr std::size_t frame_header_size = 5;

std::string percent_decoded(std::string_view encoded) {
  std::string decoded;
  while (!encoded.empty()) {
    const auto byte =
        encoded.starts_with('%') && encoded.size() >= 3 ? text::from_hex(encoded.substr(1, 2)) : std::nullopt;
    decoded += byte.value_or(std::string(1, encoded.front()));
    encoded.remove_prefix(byte ? 3 : 1);
  }
  return decoded;
}

TransportError cut_short() { return {TransportError::Kind::unanswered, "the reply was cut short"}; }

// A reply may lack its status: libcurl 7.76 drops trailers that come after a body.
Response send_framed(HttpClient& http, Request& request, const MessageWriter& argument) {
  std::string body(1, '\0');
  for (const unsigned shift : {24U, 16U, 8U, 0U}) body += static_cast<char>(argument.bytes().size() >> shift & 0xFFU);
  request.grpc_body = body + argument.bytes();
  append(request.headers, {"content-type: application/grpc", "te: trailers"});
  auto response = http.send(request);
  const auto status = text::parse_unsigned(response.headers["grpc-status"]);
  const auto& type = response.headers["content-type"];
  // An etcd that is stopping ends a call with an empty success.
  if (!status && response.status == 200 && type.empty()) throw cut_short();
  if (!status && (response.status != 200 || !type.starts_with("application/grpc"))) {
    throw TransportError(TransportError::Kind::unanswered,
                         fmt::format("it does not speak gRPC (HTTP status {})", response.status));
  }
  if (status && *status != 0) throw GrpcError(*status, percent_decoded(response.headers["grpc-message"]));
  return response;
}

}  // namespace

void FrameReader::feed(std::string_view bytes, const OnMessage& on_message) {
  const auto fill = [&](std::string& buffer, std::size_t size) {
    const auto part = bytes.substr(0, size - buffer.size());
    buffer += part;
    bytes.remove_prefix(part.size());
    return buffer.size() == size;
  };
  while (!bytes.empty() && fill(header_, frame_header_size)) {
    std::size_t size = 0;
    for (const char byte : header_.substr(1)) size = size << 8U | static_cast<unsigned char>(byte);
    if (header_[0] != 0 || size > largest_)
      throw TransportError(TransportError::Kind::unanswered, "the reply is not a gRPC message of a usual size");
    body_.reserve(std::min(size, Response::largest_body));
    if (!fill(body_, size)) return;
    header_.clear();
    on_message(Message(std::exchange(body_, {})));
  }
}

Message grpc_call(HttpClient& http, Request request, const MessageWriter& argument) {
  std::optional<Message> reply;
  FrameReader().feed(send_framed(http, request, argument).body, [&](Message message) { reply = std::move(message); });
  // A call that fails has no message, so a complete message shows success.
  if (!reply) throw cut_short();
  return std::move(*reply);
}

void grpc_stream(HttpClient& http, Request request, const MessageWriter& argument, const OnMessage& on_message,
                 std::size_t largest_message) {
  FrameReader reader(largest_message);
  request.on_data = [&](std::string_view bytes) { reader.feed(bytes, on_message); };
  send_framed(http, request, argument);
  if (!reader.is_between_frames()) throw cut_short();
}

}  // namespace etcdboot::net
