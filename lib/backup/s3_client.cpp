#include "lib/backup/s3_client.hpp"

#include <fmt/core.h>

#include <utility>

#include "lib/backup/s3_advice.hpp"
#include "lib/doc/xml.hpp"
#include "lib/host/proxy.hpp"
#include "lib/pki/crypto.hpp"

namespace etcdboot::backup {
namespace {

bool is_worth_retrying(long status, const std::string& code) {
  // The end of a multipart upload may fail after its status 200 has been sent.
  return status == 200 || status == 408 || status == 429 || (status >= 500 && status != 501 && status != 507) ||
         contains(Strings{"RequestTimeout", "IncompleteBody", "BadDigest", "ExpiredToken"}, code);
}

// Some stores answer 404 where there is nothing left to delete.
bool is_success(const S3Client::Call& call, long status, const doc::Value& error) {
  if (call.method == "DELETE" && status == 404) return error["Code"].str() != "NoSuchBucket";
  return status / 100 == 2 && error.is_null();
}

}  // namespace

S3Client::S3Client(Settings settings, host::Files files, host::System& system, const net::Network& network,
                   Patience patience)
    : settings_(std::move(settings)),
      files_(std::move(files)),
      system_(system),
      network_(network),
      patience_(patience),
      profile_(files_, system_),
      server_(S3Server::find(settings_, files_, profile_)),
      has_bucket_in_host_(server_.has_bucket_in_host) {}

net::Url S3Client::url() const {
  auto url = server_.url;
  if (has_bucket_in_host_) url.host = settings_.bucket + "." + url.host;
  return url;
}

Credentials S3Client::credentials() {
  const std::lock_guard lock(mutex_);
  return credentials_ ? *credentials_ : credentials_.emplace(find_credentials(profile_, system_));
}

void S3Client::reload_credentials() {
  const std::lock_guard lock(mutex_);
  credentials_ = find_credentials(AwsProfile(files_, system_), system_);
}

net::Response S3Client::try_once(net::HttpClient& http, const Call& call, std::uint64_t& received) {
  const auto server = url();
  const auto root = server.host == server_.url.host ? "/" + settings_.bucket : "";
  const bool has_usual_port = server.port == (server.is_secure() ? 443 : 80);
  const auto host_port = server.host_port();
  Unsigned plain{call.method, call.key.empty() && !root.empty() ? root : root + "/" + call.key, call.query};
  plain.headers["host"] = has_usual_port ? host_port.substr(0, host_port.rfind(':')) : host_port;
  if (call.begins_object() && !settings_.server_side_encryption.empty())
    plain.headers["x-amz-server-side-encryption"] = settings_.server_side_encryption;
  if (call.begins_object() && !settings_.kms_key_id.empty())
    plain.headers["x-amz-server-side-encryption-aws-kms-key-id"] = settings_.kms_key_id;
  plain.body = call.body;
  // Some stores check a body only by this header, and a bucket with object locks demands it.
  if (call.method == "PUT") plain.headers["content-md5"] = pki::to_base64(pki::md5(call.body));
  if (call.method == "PUT" || call.method == "POST") plain.headers["content-type"] = "application/octet-stream";
  if (received > 0) plain.headers["range"] = fmt::format("bytes={}-", received);
  auto [target, headers] = sign_request(std::move(plain), credentials(), server_.region, network_.clock.now());

  // Any other request is tried again, which helps sooner than a longer wait.
  const auto stall = call.is_slow ? patience_.timeout : std::min<Duration>(patience_.timeout, 30s);
  net::Request request{server.str() + target, stall, std::move(headers)};
  if (call.is_slow) request.longest_trickle = 30min;
  request.headers.emplace_back("expect:");
  request.proxy = host::proxy_for(server);
  request.connect_timeout = std::min<Duration>(stall, 5s);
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

S3Error S3Client::failure(const Call& call, ProblemId id, const std::string& cause, const std::string& fix) const {
  const auto* route = host::proxy_for(url()).empty() ? "" : " through the proxy";
  const auto place = call.key.empty() ? settings_.to : "s3://" + settings_.bucket + "/" + call.key;
  return {Exit::failed, id, fmt::format("cannot {} {} at {}{}: {}", call.purpose, place, url().str(), route, cause),
          fix};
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
  if (is_region(region) && region.size() < 64 && region != server_.region)
    return failure(call, ProblemId::backup_bucket, cause, "set etcd.local.backup.region to " + region);
  const auto meaning = meaning_of(call, reply.status, error, settings_);
  return failure(call, meaning.id, cause, meaning.fix);
}

S3Error S3Client::unreachable(const Call& call, const net::TransportError& error, int tries) const {
  return failure(call, ProblemId::backup_unreachable,
                 tries > 1 ? fmt::format("{}, in each of {} tries", error.what(), tries) : error.what(),
                 advice_on(error.tls_fault()));
}

doc::Value S3Client::parse(const Call& call, const std::string& body) const {
  // Each tag or attribute takes some hundred bytes of memory. A full page of a listing has about 30,000.
  constexpr std::ptrdiff_t most = 200'000;
  if (std::ranges::count(body, '<') + std::ranges::count(body, '=') <= most) return doc::parse_xml(body);
  throw failure(call, ProblemId::backup_failed,
                fmt::format("the reply has more than {} tags, which none of S3's has", most),
                "check etcd.local.backup.endpoint");
}

net::Response S3Client::send(net::HttpClient& http, const Call& call) {
  if (call.method != "GET" && !network_.permissions.cluster)
    throw std::logic_error("a store was to be changed by a run that may change none");
  if (call.method != "GET") network_.permissions.note_use();

  const int most_tries = patience_.asks_once ? 1 : 4;
  std::uint64_t received = 0;
  bool was_unanswered = false;
  const auto marked = [&](S3Error error) {
    error.was_unanswered = was_unanswered;
    return error;
  };
  Duration pause = 200ms;
  for (int tries = 1;; ++tries, network_.clock.pause(std::exchange(pause, pause * 3))) {
    const auto received_before = received;
    try {
      auto reply = try_once(http, call, received);
      const auto error = parse(call, reply.body)["Error"];
      if (reply.status / 100 == 2 && reply.status != 206 && received_before > 0)
        throw failure(call, ProblemId::backup_failed,
                      "the transfer was cut, and the store began again at the first byte", "run the command again");
      if (is_success(call, reply.status, error)) return reply;
      const auto& code = error["Code"].str();
      if (refuses_path_style(code) && server_.can_have_in_host(settings_.bucket) && !has_bucket_in_host_.exchange(true))
        return send(http, call);
      if (tries >= most_tries || !is_worth_retrying(reply.status, code))
        throw marked(refusal(call, std::move(reply), error));
      if (code == "ExpiredToken") reload_credentials();
    } catch (const net::TransportError& error) {
      if (error.kind() == net::TransportError::Kind::certificate) throw unreachable(call, error, 1);
      was_unanswered = was_unanswered || error.kind() == net::TransportError::Kind::unanswered;
      // A long download may be cut many times and still make progress, so progress resets the count of tries.
      if (received - received_before >= 1U << 20U) {
        tries = 0;
        pause = 200ms;
      }
      if (tries >= most_tries) throw marked(unreachable(call, error, tries));
    }
  }
}

doc::Value S3Client::ask(net::HttpClient& http, const Call& call, const std::string& root) {
  auto content = parse(call, send(http, call).body)[root];
  // A proxy's own page must not pass for an empty bucket.
  if (content.is_null())
    throw failure(call, ProblemId::backup_failed, "the reply is not S3's", "check etcd.local.backup.endpoint");
  return content;
}

}  // namespace etcdboot::backup
