#pragma once

#include <functional>
#include <string>

#include "lib/net/protobuf.hpp"
#include "lib/net/transport.hpp"

namespace etcdboot::net {

/// A call that the server answered with a status other than OK.
class GrpcError : public Error {
 public:
  static constexpr std::uint64_t unavailable = 14;

  GrpcError(std::uint64_t code, std::string message) : Error(std::move(message)), code_(code) {}
  std::uint64_t code() const { return code_; }

 private:
  std::uint64_t code_;
};

using OnMessage = std::function<void(Message)>;

/// Cuts a gRPC body into messages: each is a zero byte, a 4-byte length and that many bytes.
class FrameReader {
 public:
  explicit FrameReader(std::size_t largest = Response::largest_body) : largest_(largest) {}
  /// Throws an Error on a compressed or oversized frame.
  void feed(std::string_view bytes, const OnMessage& on_message);
  bool is_between_frames() const { return header_.empty(); }

 private:
  std::size_t largest_;
  std::string header_;
  std::string body_;
};

/// Calls the method at `request.url`. Throws TransportError or GrpcError.
Message grpc_call(HttpClient& http, Request request, const MessageWriter& argument);
/// Calls a method that streams its replies; `request.timeout` is how long the stream may stall. The caller must tell
/// from the messages whether the stream is complete, since libcurl 7.76 does not pass on a stream's status.
void grpc_stream(HttpClient& http, Request request, const MessageWriter& argument, const OnMessage& on_message,
                 std::size_t largest_message = Response::largest_body);

}  // namespace etcdboot::net
