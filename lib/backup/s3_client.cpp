#include "lib/backup/s3_client.hpp"

#include <fmt/core.h>

#include <utility>

#include "lib/doc/xml.hpp"
#include "lib/host/proxy.hpp"
#include "lib/pki/certificate.hpp"
#include "lib/pki/crypto.hpp"

namespace etcdboot::backup {
namespace {

constexpr int most_tries = 4;

struct Meaning {
  ProblemId id;
  const char* fix;
};

Meaning meaning_of(long status, const std::string& code) {
  if (contains(Strings{"InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken"}, code))
    return {ProblemId::backup_credentials, "correct the keys in AWS's variables or shared files on this host"};
  if (code == "RequestTimeTooSkewed") return {ProblemId::clock, "set this host's clock right"};
  if (code == "NoSuchBucket") return {ProblemId::backup_bucket, "make the bucket, or correct etcd.local.backup.to"};
  if (status == 507 || text::has(code, "Quota") || text::has(code, "StorageFull"))
    return {ProblemId::backup_store_full, "make room in the store; it must hold one snapshot more than `keep`"};
  if (status == 401 || status == 403)
    return {ProblemId::backup_credentials,
            "check the keys, and that they may list the bucket, and get, put and delete its objects"};
  if (status >= 500) return {ProblemId::backup_failed, "see the store's own log; a full store may give this answer"};
  return {ProblemId::backup_failed, "check etcd.local.backup's endpoint and region"};
}

bool is_worth_retrying(long status, const std::string& code) {
  // The end of a multipart upload may fail after its status 200 has been sent.
  return status == 200 || status == 429 || (status >= 500 && status != 501 && status != 507) ||
         contains(Strings{"RequestTimeout", "IncompleteBody", "BadDigest", "ExpiredToken"}, code);
}

}  // namespace

S3Client::S3Client(Settings settings, host::Files files, host::System& system, const net::Network& network,
                   Duration stall)
    : settings_(std::move(settings)), files_(std::move(files)), system_(system), network_(network), stall_(stall) {
  auto& region = settings_.region;
  if (region.empty()) region = find_region(files_, system_);
  if (region.empty()) region = "us-east-1";
  if (!is_region(region))
    throw Error(Exit::failed, ProblemId::backup_failed, text::quote(region) + " is no region's name",
                "correct AWS_REGION, or the profile's region");

  const auto& bucket = settings_.bucket;
  // AWS's wildcard certificates cover only one label, so a bucket name with dots cannot go into the host name.
  const bool is_in_host =
      !settings_.endpoint && bucket == text::lower(bucket) && bucket.find_first_of("._") == std::string::npos;
  const auto aws = fmt::format("{}s3.{}.amazonaws.com{}", is_in_host ? bucket + "." : "", region,
                               region.starts_with("cn-") ? ".cn" : "");
  server_ = settings_.endpoint.value_or(net::Url{"https", aws, 443});
  root_ = is_in_host ? "" : "/" + bucket;

  if (settings_.ca_file.empty()) return;
  tls_.authority = pki::certificates_only(files_.read(settings_.ca_file).value_or(""));
  if (tls_.authority.empty()) {
    throw Error(Exit::failed, ProblemId::backup_unreachable,
                "etcd.local.backup.caFile names " + settings_.ca_file + ", which is not there or holds no certificate",
                "put the S3 server's CA there, in PEM");
  }
}

Credentials S3Client::credentials() {
  const std::lock_guard lock(mutex_);
  return credentials_ ? *credentials_ : credentials_.emplace(find_credentials(files_, system_));
}

void S3Client::reload_credentials() {
  const std::lock_guard lock(mutex_);
  credentials_ = find_credentials(files_, system_);
}

net::Response S3Client::try_once(net::HttpClient& http, const Call& call, std::uint64_t& received) {
  const bool has_usual_port = server_.port == (server_.is_secure() ? 443 : 80);
  const auto host_port = server_.host_port();
  Unsigned plain{call.method, call.key.empty() && !root_.empty() ? root_ : root_ + "/" + call.key, call.query};
  plain.headers["host"] = has_usual_port ? host_port.substr(0, host_port.rfind(':')) : host_port;
  plain.body = call.body;
  // Some stores check a body only by this header, and a bucket with object locks demands it.
  if (call.method == "PUT") plain.headers["content-md5"] = pki::to_base64(pki::md5(call.body));
  if (call.method == "PUT" || call.method == "POST") plain.headers["content-type"] = "application/octet-stream";
  if (received > 0) plain.headers["range"] = fmt::format("bytes={}-", received);
  auto [target, headers] = sign_request(std::move(plain), credentials(), settings_.region, network_.clock.now());

  net::Request request{server_.str() + target, stall_, std::move(headers)};
  request.headers.emplace_back("expect:");
  request.proxy = host::proxy_for(server_);
  request.connect_timeout = std::min<Duration>(stall_, 5s);
  request.method = call.method == "GET" ? "" : call.method;
  request.body = call.body;
  if (call.sink) {
    request.on_data = [&](std::string_view bytes) {
      call.sink(bytes);
      received += bytes.size();
    };
  }
  return http.send(request);
}

S3Error S3Client::failure(const Call& call, ProblemId id, const std::string& cause, const std::string& fix,
                          const std::string& code) const {
  const auto* route = host::proxy_for(server_).empty() ? "" : " through the proxy";
  const auto place = call.key.empty() ? settings_.to : "s3://" + settings_.bucket + "/" + call.key;
  return {Error(Exit::failed, id,
                fmt::format("cannot {} {} at {}{}: {}", call.purpose, place, server_.str(), route, cause), fix),
          code};
}

S3Error S3Client::refusal(const Call& call, net::Response reply, const doc::Value& error) {
  const auto& code = error["Code"].str();
  auto cause = code.empty() ? fmt::format("HTTP status {}", reply.status) : code + ": " + error["Message"].str();
  const auto used = credentials();
  for (const auto& secret : {used.secret, used.session_token, used.key_id}) {
    if (secret.size() >= 8) cause = text::replace_all(cause, secret, "(hidden)");
  }
  cause = text::printable(cause.substr(0, 300));

  const auto& region = error["Region"].is_null() ? reply.headers["x-amz-bucket-region"] : error["Region"].str();
  if (is_region(region) && region != settings_.region)
    return failure(call, ProblemId::backup_bucket, cause, "set etcd.local.backup.region to " + region, code);
  const auto meaning = meaning_of(reply.status, code);
  return failure(call, meaning.id, cause, meaning.fix, code);
}

net::Response S3Client::send(net::HttpClient& http, const Call& call) {
  if (call.method != "GET" && !network_.permissions.cluster)
    throw std::logic_error("a store was to be changed by a run that may change none");
  if (call.method != "GET") network_.permissions.note_use();

  std::uint64_t received = 0;
  Duration pause = 200ms;
  for (int tries = 1;; ++tries, network_.clock.pause(std::exchange(pause, pause * 3))) {
    const auto received_before = received;
    try {
      auto reply = try_once(http, call, received);
      const auto error = doc::parse_xml(reply.body)["Error"];
      if (reply.status / 100 == 2 && reply.status != 206 && received_before > 0)
        throw failure(call, ProblemId::backup_failed,
                      "the transfer was cut, and the store began again at the first byte", "run the command again");
      if (reply.status / 100 == 2 && error.is_null()) return reply;
      const auto& code = error["Code"].str();
      if (tries >= most_tries || !is_worth_retrying(reply.status, code)) throw refusal(call, std::move(reply), error);
      if (code == "ExpiredToken") reload_credentials();
    } catch (const net::TransportError& error) {
      if (error.kind() == net::TransportError::Kind::certificate)
        throw failure(call, ProblemId::backup_unreachable, error.what(),
                      "name the server's CA in etcd.local.backup.caFile");
      // A long download may be cut many times and still make progress, so progress resets the count of tries.
      if (received - received_before >= 1U << 20U) {
        tries = 0;
        pause = 200ms;
      }
      if (tries >= most_tries) {
        throw failure(call, ProblemId::backup_unreachable,
                      fmt::format("{}, in each of {} tries", error.what(), most_tries),
                      "check the store, the network path to it, and HTTPS_PROXY and NO_PROXY");
      }
    }
  }
}

doc::Value S3Client::ask(net::HttpClient& http, const Call& call, const std::string& root) {
  auto content = doc::parse_xml(send(http, call).body)[root];
  // A proxy's own page must not pass for an empty bucket.
  if (content.is_null())
    throw failure(call, ProblemId::backup_failed, "the reply is not S3's", "check etcd.local.backup.endpoint");
  return content;
}

}  // namespace etcdboot::backup
