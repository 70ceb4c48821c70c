#pragma once

#include <mutex>

#include "lib/backup/signing.hpp"
#include "lib/backup/store.hpp"
#include "lib/doc/value.hpp"

namespace etcdboot::backup {

/// A failed request. `code()` is S3's error code, or "" if the store gave none.
class S3Error : public Error {
 public:
  S3Error(const Error& error, std::string code) : Error(error), code_(std::move(code)) {}
  const std::string& code() const { return code_; }

 private:
  std::string code_;
};

/// Signs requests for one bucket, retries them, and explains their failures.
class S3Client {
 public:
  struct Call {
    /// The verb for an error message, such as "list".
    std::string purpose;
    std::string method;
    /// The object's key; "" for a request on the bucket itself.
    std::string key;
    Fields query = {};
    std::string_view body = {};
    /// Receives the reply's body. A retry resumes where the transfer was cut.
    Sink sink = {};
  };

  S3Client(Settings settings, host::Files files, host::System& system, const net::Network& network, Duration stall);

  /// Each thread needs an HTTP client of its own.
  std::unique_ptr<net::HttpClient> connect() const { return network_.transport.client(tls_); }
  /// Any thread may call it. Throws S3Error.
  net::Response send(net::HttpClient& http, const Call& call);
  /// Sends a request whose reply must be XML with this root element, and returns that element. Throws S3Error.
  doc::Value ask(net::HttpClient& http, const Call& call, const std::string& root);

 private:
  Credentials credentials();
  void reload_credentials();
  net::Response try_once(net::HttpClient& http, const Call& call, std::uint64_t& received);
  S3Error failure(const Call& call, ProblemId id, const std::string& cause, const std::string& fix,
                  const std::string& code = "") const;
  S3Error refusal(const Call& call, net::Response reply, const doc::Value& error);

  Settings settings_;
  host::Files files_;
  host::System& system_;
  net::Network network_;
  Duration stall_;
  net::Url server_;
  /// What comes before a key in a URL's path.
  std::string root_;
  net::Tls tls_;
  std::mutex mutex_;
  std::optional<Credentials> credentials_;
};

}  // namespace etcdboot::backup
