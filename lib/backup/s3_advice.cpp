#include "lib/backup/s3_advice.hpp"

namespace etcdboot::backup {
namespace {

Meaning meaning_of_denial(const S3Client::Call& call, const std::string& message, const Settings& settings) {
  const auto advise = [](const char* fix) { return Meaning{ProblemId::backup_credentials, fix}; };
  if (text::has(text::lower(message), "kms"))
    return advise("check the KMS key, and that the keys may use kms:GenerateDataKey and kms:Decrypt on it");
  if (call.query.contains("versions") || call.query.contains("versionId"))
    return advise(
        "allow s3:ListBucketVersions and s3:DeleteObjectVersion, or give the bucket a lifecycle rule for "
        "old versions");
  if (call.method == "DELETE")
    return advise(
        "check that the keys may delete the bucket's objects, and that no hold or retention rule keeps this one");
  if (call.begins_object() && settings.server_side_encryption.empty())
    return advise(
        "check that the keys may put objects; if the bucket's policy demands encryption, set "
        "etcd.local.backup.serverSideEncryption");
  return advise("check the keys, and that they may list the bucket, and get, put and delete its objects");
}

std::optional<Meaning> meaning_of_code(const std::string& code) {
  if (contains(Strings{"InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken"}, code))
    return Meaning{ProblemId::backup_credentials, "correct the keys in AWS's variables or shared files on this host"};
  if (code == "RequestTimeTooSkewed") return Meaning{ProblemId::clock, "set this host's clock right"};
  if (code == "NoSuchBucket")
    return Meaning{ProblemId::backup_bucket, "make the bucket, or correct etcd.local.backup.to"};
  if (code == "InvalidObjectState")
    return Meaning{
        ProblemId::backup_archived,
        "it is archived; bring it back in the store, as with `aws s3api restore-object`, or use a newer snapshot"};
  if (refuses_path_style(code))
    return Meaning{ProblemId::backup_bucket,
                   "this store wants the bucket in the host name, so name the store by DNS, "
                   "without the bucket; and the bucket's name must be in lower case, with no underscore"};
  return std::nullopt;
}

}  // namespace

// As Tencent's, Alibaba's, Huawei's and Volcengine's stores say it.
bool refuses_path_style(const std::string& code) {
  return contains(Strings{"PathStyleDomainForbidden", "SecondLevelDomainForbidden", "VirtualHostDomainRequired",
                          "InvalidPathAccess"},
                  code);
}

Meaning meaning_of(const S3Client::Call& call, long status, const doc::Value& error, const Settings& settings) {
  const auto& code = error["Code"].str();
  if (const auto meaning = meaning_of_code(code)) return *meaning;
  if (status == 507 || text::has(code, "Quota") || text::has(code, "StorageFull"))
    return {ProblemId::backup_store_full, "make room in the store; it must hold one snapshot more than are kept"};
  if (status == 401 || status == 403 || code.starts_with("KMS."))
    return meaning_of_denial(call, code + error["Message"].str(), settings);
  if (status >= 500) return {ProblemId::backup_failed, "see the store's own log; a full store may give this answer"};
  if (call.begins_object() && !settings.server_side_encryption.empty())
    return {ProblemId::backup_failed, "check that the store offers etcd.local.backup.serverSideEncryption"};
  return {ProblemId::backup_failed, "check etcd.local.backup's endpoint and region"};
}

const char* advice_on(net::TransportError::TlsFault fault) {
  using enum net::TransportError::TlsFault;
  switch (fault) {
    case untrusted:
      return "name the server's CA in etcd.local.backup.caFile, or in AWS_CA_BUNDLE";
    case dates:
      return "check this host's clock; if that is right, renew the server's certificate";
    case name:
      return "write the endpoint with a name that the server's certificate has";
    case ours:
      return "etcdboot shows S3 no client certificate; use an endpoint that asks for none";
    case handshake:
      return "check the endpoint's port; if the server speaks no TLS, write http://";
    default:
      return "check the store, the network path to it, and HTTPS_PROXY and NO_PROXY";
  }
}

}  // namespace etcdboot::backup
