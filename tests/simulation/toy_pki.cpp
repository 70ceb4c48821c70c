#include "tests/simulation/toy_pki.hpp"

#include <fmt/core.h>

#include <array>
#include <stdexcept>

#include "lib/net/ip.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/pki/go_limits.hpp"
#include "lib/pki/issue.hpp"
#include "lib/pki/tls_server.hpp"
#include "lib/text/encoding.hpp"
#include "tests/simulation/etcd_state.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): OpenSSL's name, which pki::Sha256 holds a pointer to.
struct evp_md_ctx_st {
  std::string bytes;
};

namespace etcdboot {
namespace {

constexpr std::string_view certificate_begin = "-----BEGIN CERTIFICATE-----\n";
constexpr std::string_view certificate_end = "\n-----END CERTIFICATE-----\n";
constexpr std::string_view key_begin = "-----BEGIN PRIVATE KEY-----\n";
constexpr std::string_view key_end = "\n-----END PRIVATE KEY-----\n";

sim::Random pki_random(0);

std::string_view between(std::string_view pem, std::string_view begin, std::string_view end) {
  const auto start = pem.find(begin);
  const auto stop = pem.find(end, start);
  return stop == std::string_view::npos ? "" : pem.substr(start + begin.size(), stop - start - begin.size());
}

std::string_view key_id(std::string_view pem) { return between(pem, key_begin, key_end); }

/// The first certificate in a text: one line of fields.
struct ToyCertificate {
  enum Field : std::uint8_t { key, issuer, use, not_before, not_after, serial, name, sans, count };
  std::array<std::string_view, count> fields;

  explicit ToyCertificate(std::string_view pem) {
    auto line = between(pem, certificate_begin, certificate_end);
    for (auto& field : fields) {
      field = line.substr(0, line.find(' '));
      line.remove_prefix(std::min(line.size(), field.size() + 1));
    }
  }

  std::string_view operator[](Field field) const { return fields.at(field); }
  std::time_t time(Field field) const {
    return static_cast<std::time_t>(text::parse_unsigned(fields.at(field)).value_or(0));
  }
  std::string pem(std::time_t from, std::time_t until) const {
    return fmt::format("{}{} {} {} {} {} {} {} {}{}", certificate_begin, fields[key], fields[issuer], fields[use], from,
                       until, fields[serial], fields[name], fields[sans], certificate_end);
  }
  std::string pem() const { return pem(time(not_before), time(not_after)); }
  /// With a new serial number.
  std::string signed_at(std::time_t now, Duration validity) const {
    const auto number = fmt::format("{:x}", pki_random.next());
    auto fresh = *this;
    fresh.fields[serial] = number;
    return fresh.pem(now - 300, now + validity / 1s);
  }
  bool is_ca() const { return fields[use] == "ca" || fields[use] == "bridge"; }
};

std::vector<ToyCertificate> toy_certificates(std::string_view pem) {
  std::vector<ToyCertificate> all;
  for (auto start = pem.find(certificate_begin); start != std::string_view::npos;
       start = pem.find(certificate_begin, start + 1)) {
    if (const ToyCertificate each(pem.substr(start)); !each[ToyCertificate::key].empty()) all.push_back(each);
  }
  return all;
}

}  // namespace

void sim::seed_pki(std::uint64_t seed) { pki_random = Random(seed); }

std::string sim::with_expiry(const std::string& certificate, std::time_t not_after) {
  const ToyCertificate toy(certificate);
  return toy.pem(toy.time(ToyCertificate::not_before), not_after);
}

std::string sim::certificate_fault(const net::Tls& verifier, const net::Tls& other, const Strings& hosts,
                                   std::time_t now) {
  const ToyCertificate toy(other.certificate);
  if (!verifier.verify) return "";
  if (toy[ToyCertificate::key].empty() || toy[ToyCertificate::key] != key_id(other.key)) return "bad certificate";
  if (!pki::is_signed_by(other.certificate, verifier.authority)) return "unknown CA";
  if (toy.time(ToyCertificate::not_after) < now) return "certificate has expired";
  if (toy.time(ToyCertificate::not_before) > now) return "certificate is not yet valid";
  const auto sans = text::split(toy[ToyCertificate::sans], ',');
  const bool covers = std::ranges::any_of(hosts, [&](const std::string& host) { return contains(sans, host); });
  return hosts.empty() || covers ? "" : "no certificate subject name matches " + hosts.front();
}

namespace pki {

using Toy = ToyCertificate;

std::vector<Certificate> Certificate::parse_all(std::string_view pem) {
  std::vector<Certificate> all;
  for (const auto& toy : toy_certificates(pem)) {
    all.push_back({.common_name = std::string(toy[Toy::name]),
                   .sans = text::split(toy[Toy::sans], ','),
                   .not_before = toy.time(Toy::not_before),
                   .not_after = toy.time(Toy::not_after),
                   .is_ca = toy.is_ca(),
                   .server_auth = toy[Toy::use] != "client",
                   .client_auth = toy[Toy::use] != "bridge",
                   .public_key = std::string(toy[Toy::key]),
                   .subject = std::string(toy[Toy::key]),
                   .issuer = std::string(toy[Toy::issuer]),
                   .pem = toy.pem(),
                   .serial = std::string(toy[Toy::serial])});
  }
  return all;
}

std::optional<Certificate> Certificate::parse(std::string_view pem) {
  auto all = parse_all(pem);
  return all.empty() ? std::nullopt : std::optional(std::move(all.front()));
}

bool Certificate::covers(const std::string& host) const {
  return std::ranges::any_of(sans, [&](const std::string& san) { return net::same_host(san, host); });
}

bool is_key(std::string_view pem) { return !key_id(pem).empty(); }

bool key_matches(const Pair& pair) { return is_key(pair.key) && Toy(pair.certificate)[Toy::key] == key_id(pair.key); }

std::string go_parse_fault(const Certificate& /*certificate*/) { return ""; }
std::string go_key_fault(const Certificate& /*certificate*/) { return ""; }

bool Certificate::is_issued_by(const Certificate& authority) const { return issuer == authority.public_key; }

std::string verify_fault(std::string_view certificate, std::string_view authority) {
  const auto trusted = toy_certificates(authority);
  auto issuer = Toy(certificate)[Toy::issuer];
  for (const auto& link : toy_certificates(certificate)) {
    if (link.is_ca() && link[Toy::key] == issuer) issuer = link[Toy::issuer];
    if (std::ranges::any_of(trusted, [&](const Toy& each) { return each[Toy::key] == issuer; })) return "";
  }
  return "unknown CA";
}

bool same_authority(std::string_view a, std::string_view b) {
  const auto others = toy_certificates(b);
  return std::ranges::any_of(toy_certificates(a), [&](const Toy& one) {
    return std::ranges::any_of(others, [&](const Toy& other) { return one[Toy::key] == other[Toy::key]; });
  });
}

std::string key_only(std::string_view pem) { return fmt::format("{}{}{}", key_begin, key_id(pem), key_end); }

std::string certificates_only(std::string_view pem) {
  std::string result;
  for (const auto& toy : toy_certificates(pem)) result += toy.pem();
  return result;
}

const Strings& algorithms() {
  static const Strings names{"RSA-2048", "RSA-3072", "RSA-4096", "ECDSA-P256", "ECDSA-P384"};
  return names;
}

std::string make_key(const std::string& algorithm) {
  if (algorithm.starts_with("RSA")) return fmt::format("{}made-in-a-thread{}", key_begin, key_end);
  return fmt::format("{}{}{}", key_begin, random_hex(8), key_end);
}

std::string make_authority(const std::string& key, std::time_t now, Duration validity, const std::string& name) {
  Toy toy("");
  toy.fields = {key_id(key), key_id(key), "ca", "", "", "", name, "etcd-ca"};
  return toy.signed_at(now, validity);
}

std::string cross_sign(const std::string& authority, const Signer& signer) {
  Toy toy(authority);
  toy.fields[Toy::issuer] = key_id(signer.key);
  toy.fields[Toy::use] = "bridge";
  return toy.pem();
}

std::string revocation_list(const Strings& serials, const Signer& /*signer*/, std::time_t /*now*/) {
  return text::join(serials, " ");
}

std::string issue(const Subject& subject, const std::string& key, const Signer& signer, std::time_t now,
                  Duration validity) {
  const auto sans = text::join(subject.sans, ",");
  Toy toy("");
  toy.fields = {
      key_id(key), key_id(signer.key), subject.server_auth ? "server" : "client", "", "", "", subject.common_name,
      sans};
  return toy.signed_at(now, validity);
}

std::string renew(const std::string& certificate, const Signer& signer, std::time_t now, Duration validity) {
  Toy toy(certificate);
  toy.fields[Toy::issuer] = key_id(signer.key);
  return toy.signed_at(now, validity);
}

Pair short_lived_client(const Subject& subject, const Pair& authority, std::time_t now) {
  auto key = make_key("ECDSA-P256");
  return {issue(subject, key, Signer::of(authority), now, 24h), std::move(key)};
}

Sha256::Sha256() : context_(new evp_md_ctx_st, [](evp_md_ctx_st* context) { delete context; }) {}

void Sha256::add(std::string_view bytes) { context_->bytes += bytes; }

std::string Sha256::finish() { return sha256(context_->bytes); }

std::string sha256(std::string_view bytes) {
  const auto hash = sim::hash_of(bytes);
  return fmt::format("{:016x}{:016x}", hash, ~hash);
}

std::string md5(std::string_view bytes) { return sha256(bytes); }

std::string hmac_sha256(std::string_view key, std::string_view message) {
  return sha256(std::string(key).append(message));
}

std::string openssl_version() { return "none"; }

bool same_secret(std::string_view a, std::string_view b) { return a == b; }

std::string random_hex(std::size_t bytes) {
  std::string hex;
  while (hex.size() < 2 * bytes) hex += fmt::format("{:016x}", pki_random.next());
  return hex.substr(0, 2 * bytes);
}

std::string sign(std::string_view message, const std::string& key) { return hmac_sha256(key_id(key), message); }

bool verify(std::string_view message, std::string_view signature, const std::string& certificate) {
  return signature == hmac_sha256(Toy(certificate)[Toy::key], message);
}

std::string encrypt(std::string_view plain, std::string_view key) { return sha256(key) + text::to_hex(plain); }

std::optional<std::string> decrypt(std::string_view sealed, std::string_view key) {
  const auto mark = sha256(key);
  return sealed.starts_with(mark) ? text::from_hex(sealed.substr(mark.size())) : std::nullopt;
}

std::string to_base64(std::string_view bytes) { return text::to_hex(bytes); }

std::string to_base64_url(std::string_view bytes) { return text::to_hex(bytes); }

std::optional<std::string> from_base64(std::string_view text) { return text::from_hex(text); }

std::unique_ptr<Background> serve_tls(const net::Url& /*listener*/, const net::Tls& /*tls*/,
                                      const net::Response& /*reply*/) {
  throw std::logic_error("the simulator opens no real listener");
}

}  // namespace pki
}  // namespace etcdboot
