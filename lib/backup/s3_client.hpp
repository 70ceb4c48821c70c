#pragma once

#include <atomic>
#include <mutex>

#include "lib/backup/s3_server.hpp"
#include "lib/backup/signing.hpp"
#include "lib/backup/store.hpp"
#include "lib/doc/value.hpp"

namespace etcdboot::backup {

/// A failed request.
class S3Error : public Error {
 public:
  using Error::Error;

  /// Whether a try got no answer, so that the store may still be at work on it.
  bool was_unanswered = false;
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
    /// Whether the store may take minutes to answer.
    bool is_slow = false;

    /// Whether it is the request that makes an object, and so may ask for its encryption.
    bool begins_object() const {
      return method == "PUT" ? query.empty() : method == "POST" && query.contains("uploads");
    }
  };

  S3Client(Settings settings, host::Files files, host::System& system, const net::Network& network, Patience patience);

  /// Each thread needs an HTTP client of its own.
  std::unique_ptr<net::HttpClient> connect() const { return network_.transport.client({server_.authority}); }
  /// Any thread may call it. Throws S3Error.
  net::Response send(net::HttpClient& http, const Call& call);
  /// Sends a request whose reply must be XML with this root element, and returns that element. Throws S3Error.
  doc::Value ask(net::HttpClient& http, const Call& call, const std::string& root);

 private:
  Credentials credentials();
  /// The URL that requests go to, with the bucket if that is in the host name.
  net::Url url() const;
  void reload_credentials();
  net::Response try_once(net::HttpClient& http, const Call& call, std::uint64_t& received);
  S3Error failure(const Call& call, ProblemId id, const std::string& cause, const std::string& fix) const;
  S3Error refusal(const Call& call, net::Response reply, const doc::Value& error);
  S3Error unreachable(const Call& call, const net::TransportError& error, int tries) const;
  doc::Value parse(const Call& call, const std::string& body) const;

  Settings settings_;
  host::Files files_;
  host::System& system_;
  net::Network network_;
  Patience patience_;
  AwsProfile profile_;
  S3Server server_;
  /// Set once the server has refused a request that had the bucket in its path.
  std::atomic<bool> has_bucket_in_host_;
  std::mutex mutex_;
  std::optional<Credentials> credentials_;
};

}  // namespace etcdboot::backup
