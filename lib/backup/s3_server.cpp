#include "lib/backup/s3_server.hpp"

#include <fmt/core.h>

#include <array>

#include "lib/doc/decode.hpp"
#include "lib/pki/certificate.hpp"

namespace etcdboot::backup {
namespace {

// The DNS ending of each of AWS's partitions, by how its regions' names begin.
constexpr auto partitions = std::to_array<std::pair<const char*, const char*>>({
    {"cn-", "amazonaws.com.cn"},
    {"eusc-", "amazonaws.eu"},
    {"us-iso-", "c2s.ic.gov"},
    {"us-isob-", "sc2s.sgov.gov"},
    {"eu-isoe-", "cloud.adc-e.uk"},
    {"us-isof-", "csp.hci.ic.gov"},
});

bool is_on(const AwsProfile& profile, const std::string& key) {
  return text::lower(profile.setting({"AWS_" + text::upper(key)}, key)) == "true";
}

net::Url aws_url(const std::string& region, const AwsProfile& profile) {
  const auto* partition = first_where(partitions, [&](const auto& each) { return region.starts_with(each.first); });
  const bool is_dual = is_on(profile, "use_dualstack_endpoint") ||
                       text::lower(profile.setting({}, "s3.use_dualstack_endpoint")) == "true";
  return {"https",
          fmt::format("s3{}{}.{}.{}", is_on(profile, "use_fips_endpoint") ? "-fips" : "", is_dual ? ".dualstack" : "",
                      region, partition != nullptr ? partition->second : "amazonaws.com"),
          443};
}

std::optional<net::Url> endpoint_of(const AwsProfile& profile) {
  auto typed = profile.setting({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, "services.s3.endpoint_url");
  if (typed.empty()) typed = profile.setting({}, "endpoint_url");
  if (typed.empty() || is_on(profile, "ignore_configured_endpoint_urls")) return std::nullopt;
  const auto endpoint = read_endpoint(typed);
  if (endpoint.url) return endpoint.url;
  // The value may hold a password.
  throw Error(Exit::failed, ProblemId::backup_unreachable,
              fmt::format("the endpoint in AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL or the AWS profile {} {}",
                          text::quote(profile.name), endpoint.fault),
              endpoint.fix);
}

std::string authority_of(const Settings& settings, const host::Files& files, const AwsProfile& profile) {
  constexpr std::size_t largest = 4U << 20U;
  const auto file = settings.ca_file.empty() ? profile.setting({"AWS_CA_BUNDLE"}, "ca_bundle") : settings.ca_file;
  if (file.empty()) return "";
  auto authority =
      pki::certificates_only(files.exists(file) ? doc::decode_text(files.read_input(file, largest), file) : "");
  if (!authority.empty()) return authority;
  throw Error(
      Exit::failed, ProblemId::backup_unreachable,
      fmt::format("{} names {}, which is not there or holds no certificate",
                  settings.ca_file.empty() ? "AWS_CA_BUNDLE or the profile's ca_bundle" : "etcd.local.backup.caFile",
                  text::printable(file)),
      "put the S3 server's CA there, in PEM");
}

}  // namespace

S3Server S3Server::find(const Settings& settings, const host::Files& files, const AwsProfile& profile) {
  auto region =
      settings.region.empty() ? profile.setting({"AWS_REGION", "AWS_DEFAULT_REGION"}, "region") : settings.region;
  if (region.empty()) region = "us-east-1";
  if (!is_region(region))
    throw Error(Exit::failed, ProblemId::backup_failed, text::quote(region) + " is no region's name",
                "correct AWS_REGION, or the profile's region");

  const auto endpoint = settings.endpoint ? settings.endpoint : endpoint_of(profile);
  S3Server server{endpoint.value_or(aws_url(region, profile)), region};
  const auto style = profile.setting({}, "s3.addressing_style");
  // A wildcard certificate covers only one label, so a name with dots goes into the host name only on request.
  const bool is_usual = style != "path" && !endpoint && !text::has(settings.bucket, ".");
  server.has_bucket_in_host = server.can_have_in_host(settings.bucket) && (style == "virtual" || is_usual);
  if (server.url.is_secure()) server.authority = authority_of(settings, files, profile);
  return server;
}

bool S3Server::can_have_in_host(const std::string& bucket) const {
  return !url.ip() && bucket == text::lower(bucket) && !text::has(bucket, "_");
}

}  // namespace etcdboot::backup
