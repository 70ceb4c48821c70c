// A bucket's requests, and what it makes of odd answers.
#include <fmt/core.h>

#include "lib/backup/s3.hpp"
#include "tests/fuzz/fake_server.hpp"
#include "tests/fuzz/memory_disk.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

constexpr const char* object_name = "etcd-20270115T080000Z-1-0123abcd.db.zst";
constexpr std::uint64_t large_size = 100U << 20U;

backup::Settings bucket_at(const char* endpoint, const std::string& region = "here-1",
                           const std::string& name = "bucket") {
  return {"s3://" + name, name, "", net::Url::parse(endpoint), region};
}

/// The error that `use` gets from a bucket whose server gives these answers. `profile` has lines of AWS's config.
std::string bucket_error(const FakeServer::Answer& answer, const std::function<void(backup::Store&)>& use,
                         const backup::Settings& settings = bucket_at("http://127.0.0.1:9000"),
                         const std::string& profile = "") {
  FakeServer server(answer);
  MemoryDisk disk;
  disk.contents["/config"] = "[default]\naws_access_key_id = id\naws_secret_access_key = secret\n" + profile;
  for (const auto& each : host::real_system().variables()) {
    if (each.starts_with("AWS_")) ::unsetenv(text::cut(each, "=").before.c_str());
  }
  ::setenv("AWS_CONFIG_FILE", "/config", 1);
  auto error =
      error_of([&] { use(*backup::open_bucket(settings, disk.files, host::real_system(), server.network(), {1s})); });
  ::unsetenv("AWS_CONFIG_FILE");
  return error;
}

void list_bucket(backup::Store& store) { store.list(); }
void download(backup::Store& store) {
  store.get(object_name, large_size, [](std::string_view /*bytes*/) {});
}
void upload_in_parts(backup::Store& store) {
  store.put(object_name, large_size, backup::source_of_bytes(std::string(8U << 20U, 'x')));
}

net::Response empty_listing() { return {200, "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>"}; }
net::Response refusal_with(long status, const std::string& code, const std::string& message = "no") {
  return {status, "<Error><Code>" + code + "</Code><Message>" + message + "</Message></Error>"};
}

}  // namespace

TEST_CASE("a download that was cut resumes only where it stopped") {
  const auto error_at = [](long status) {
    int requests = 0;
    const auto answer = [&](const net::Request& request) {
      request.on_data("bytes");
      if (++requests == 1) throw net::TransportError(net::TransportError::Kind::unanswered, "cut");
      return net::Response{status};
    };
    return bucket_error(answer, download);
  };
  CHECK(error_at(206).empty());
  CHECK_HAS(error_at(200), "the store began again at the first byte");
}

TEST_CASE("a download ends at the size that was listed") {
  const std::string piece(30U << 20U, 'x');
  int requests = 0;
  const auto answer = [&](const net::Request& request) {
    request.on_data(piece);
    if (++requests < 10) throw net::TransportError(net::TransportError::Kind::unanswered, "cut");
    return net::Response{206};
  };
  CHECK_HAS(bucket_error(answer, download), "than it has listed");
}

TEST_CASE("no part is sent for an upload that has no id") {
  Strings methods;
  const auto answer = [&](const net::Request& request) {
    methods.push_back(request.method);
    return net::Response{200, "<InitiateMultipartUploadResult><Key>k</Key></InitiateMultipartUploadResult>"};
  };
  CHECK_HAS(bucket_error(answer, upload_in_parts), "gives no id");
  CHECK(methods == Strings{"POST"});
}

TEST_CASE("a listing that never ends is given up") {
  int pages = 0;
  const auto answer = [&](const net::Request& /*request*/) {
    ++pages;
    return net::Response{200, fmt::format("<ListBucketResult><IsTruncated>{}</IsTruncated><NextContinuationToken>{}"
                                          "</NextContinuationToken></ListBucketResult>",
                                          pages < 2000, pages)};
  };
  CHECK_HAS(bucket_error(answer, list_bucket), "goes on after 1000 pages");
}

TEST_CASE("AWS is asked under the name of its region's partition") {
  const auto place = [](const char* region, const std::string& profile = "", const char* bucket = "b") {
    std::string url;
    const auto answer = [&](const net::Request& request) {
      url = request.url;
      return empty_listing();
    };
    CHECK(bucket_error(answer, list_bucket, bucket_at("", region, bucket), profile).empty());
    return text::replace_all(text::cut(text::cut(url, "https://").after, "?").before, ":443", "");
  };
  CHECK(place("us-gov-west-1") == "b.s3.us-gov-west-1.amazonaws.com/");
  CHECK(place("cn-north-1") == "b.s3.cn-north-1.amazonaws.com.cn/");
  CHECK(place("eusc-de-east-1") == "b.s3.eusc-de-east-1.amazonaws.eu/");
  CHECK(place("us-iso-east-1") == "b.s3.us-iso-east-1.c2s.ic.gov/");
  CHECK(place("us-isob-east-1") == "b.s3.us-isob-east-1.sc2s.sgov.gov/");
  CHECK(place("eu-isoe-west-1") == "b.s3.eu-isoe-west-1.cloud.adc-e.uk/");
  CHECK(place("us-isof-south-1") == "b.s3.us-isof-south-1.csp.hci.ic.gov/");
  CHECK(place("us-east-2", "use_fips_endpoint = true\nuse_dualstack_endpoint = True") ==
        "b.s3-fips.dualstack.us-east-2.amazonaws.com/");
  CHECK(place("us-east-2", "", "a.b") == "s3.us-east-2.amazonaws.com/a.b");
  CHECK(place("us-east-2", "s3 =\n addressing_style = path") == "s3.us-east-2.amazonaws.com/b");
  CHECK(place("us-east-2", "endpoint_url = https://s3.test\nignore_configured_endpoint_urls = true") ==
        "b.s3.us-east-2.amazonaws.com/");
}

TEST_CASE("a store that refuses path style gets the bucket in its host name from then on") {
  Strings places;
  const auto answer = [&](const net::Request& request) {
    places.push_back(text::cut(request.url, "?").before);
    return contains(request.headers, "host: bucket.s3.test") ? empty_listing()
                                                             : refusal_with(403, "PathStyleDomainForbidden");
  };
  CHECK(bucket_error(answer, list_bucket, bucket_at("https://s3.test:443")).empty());
  CHECK(places == Strings{"https://s3.test:443/bucket", "https://bucket.s3.test:443/", "https://bucket.s3.test:443/"});
}

TEST_CASE("the headers for KMS go only on the request that begins an object, and its refusal names both permissions") {
  auto settings = bucket_at("http://127.0.0.1:9000");
  settings.server_side_encryption = "aws:kms";
  settings.kms_key_id = "alias/etcd";
  Strings with_headers;
  const auto answer = [&](const net::Request& request) {
    if (contains(request.headers, "x-amz-server-side-encryption: aws:kms") &&
        contains(request.headers, "x-amz-server-side-encryption-aws-kms-key-id: alias/etcd"))
      with_headers.push_back(request.method);
    if (request.method == "PUT") return refusal_with(403, "AccessDenied", "not authorized to perform: kms:Decrypt");
    return net::Response{200, "<InitiateMultipartUploadResult><UploadId>u</UploadId></InitiateMultipartUploadResult>"};
  };
  CHECK_HAS(bucket_error(answer, upload_in_parts, settings), "kms:GenerateDataKey and kms:Decrypt");
  CHECK(with_headers == Strings{"POST"});
}

TEST_CASE("a 404 ends a delete well, unless it is the bucket that is missing") {
  const auto error_with = [](const char* code) {
    return bucket_error([&](const net::Request& /*request*/) { return refusal_with(404, code); },
                        [](backup::Store& store) { store.remove(object_name); });
  };
  CHECK(error_with("NoSuchKey").empty());
  CHECK_HAS(error_with("NoSuchBucket"), "make the bucket");
}

}  // namespace etcdboot::test
