#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "lib/diag/clock.hpp"
#include "lib/net/url.hpp"

namespace etcdboot::net {

/// The CAs to trust, and the certificate and key to present, all in PEM.
struct Tls {
  /// The only CAs that are trusted; the system's if empty.
  std::string authority;
  std::string certificate = {};
  std::string key = {};
  bool verify = true;
  /// Revoked serial numbers. A value that is read over the connection is not trusted if one of these signed it.
  Strings revoked = {};
};

struct Request {
  std::string url;
  Duration timeout = 5s;
  Strings headers = {};
  /// If set, the request is a POST over HTTP/2, as gRPC needs.
  std::optional<std::string> grpc_body = {};
  std::string unix_socket = {};
  /// Only this proxy is used; those in the environment are ignored.
  std::string proxy = {};
  Duration connect_timeout = 2s;
  /// If set, it receives the body of a successful reply piece by piece, with no limit on the size.
  std::function<void(std::string_view)> on_data = {};
  /// Where to connect, as HOST:PORT, if not to the URL's host. The server's certificate must still match the URL's
  /// host.
  std::string connect_to = {};
  bool wants_certificate = false;
  /// The method, if it is not GET. PUT and POST send `body`.
  std::string method = {};
  std::string_view body = {};
  /// For a server that sends a blank now and then while it works: how long it may go on so.
  Duration longest_trickle = {};

  /// Whether `timeout` is how long the transfer may stall, and not how long it may take.
  bool may_take_long() const { return on_data || !body.empty(); }
};

struct Response {
  static constexpr std::size_t largest_body = 16U << 20U;

  long status = 0;
  std::string body;
  /// Headers and trailers, by lower-case name.
  std::map<std::string, std::string> headers;
  /// The server's certificate in PEM, if the request wanted it and made a new TLS connection.
  std::string certificate = {};
  /// The absolute URL to which the reply redirects, or "".
  std::string redirect = {};
};

/// A request that got no answer.
class TransportError : public Error {
 public:
  enum class Kind {
    not_sent,     ///< No connection: the server cannot have acted.
    certificate,  ///< One side refused the other's certificate.
    unanswered,   ///< The server may have acted.
  };
  /// What went wrong with TLS: no trusted CA has signed the server's certificate, it is not valid now, or it is for
  /// another name; the server refused ours; or there was no handshake at all.
  enum class TlsFault { none, untrusted, dates, name, ours, handshake };

  TransportError(Kind kind, std::string what, int os_error = 0, TlsFault tls_fault = TlsFault::none)
      : Error(std::move(what)), kind_(kind), os_error_(os_error), tls_fault_(tls_fault) {}
  TlsFault tls_fault() const { return tls_fault_; }
  Kind kind() const { return kind_; }
  /// The errno with which the connection attempt failed, or 0.
  int os_error() const { return os_error_; }

 private:
  Kind kind_;
  int os_error_;
  TlsFault tls_fault_;
};

/// An HTTP client for one thread. It keeps TLS connections open, and follows no redirect.
class HttpClient {
 public:
  virtual ~HttpClient() = default;
  /// Throws TransportError, or Interrupted if the command is cancelled meanwhile.
  virtual Response send(const Request& request) = 0;
};

/// Carries all traffic to etcd, the kubelet, the container runtime, an API server or S3.
class Transport {
 public:
  virtual ~Transport() = default;

  /// The client connects at its first request.
  virtual std::unique_ptr<HttpClient> client(const Tls& tls) = 0;
  /// Closes the idle connections of all clients. A stopping etcd waits a second at each listener that still has one.
  virtual void close_idle_connections() {}
  /// Answers every request to `listener` with the status and headers of `reply`. Over https with `tls.verify`, it
  /// accepts only clients that `tls.authority` has signed. Throws an Error if the port cannot be bound.
  virtual std::unique_ptr<Background> serve(const Url& listener, const Tls& tls, const Response& reply) = 0;
};

}  // namespace etcdboot::net
