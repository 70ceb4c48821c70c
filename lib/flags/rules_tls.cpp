#include <fmt/core.h>

#include "lib/flags/rules.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::flags {
namespace {

// Go's crypto/tls, which etcd takes its names from.
Strings cipher_suites() {
  Strings names{"TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256",
                "TLS_RSA_WITH_3DES_EDE_CBC_SHA", "TLS_ECDHE_RSA_WITH_3DES_EDE_CBC_SHA"};
  for (const std::string exchange : {"RSA", "ECDHE_RSA", "ECDHE_ECDSA"}) {
    Strings ciphers{"RC4_128_SHA",        "AES_128_CBC_SHA",    "AES_256_CBC_SHA",
                    "AES_128_CBC_SHA256", "AES_128_GCM_SHA256", "AES_256_GCM_SHA384"};
    if (exchange != "RSA") append(ciphers, {"CHACHA20_POLY1305", "CHACHA20_POLY1305_SHA256"});
    for (const auto& cipher : ciphers) names.push_back(fmt::format("TLS_{}_WITH_{}", exchange, cipher));
  }
  return names;
}

void check_pair(const Rules& rules, const std::string& cert, const std::string& key) {
  if (rules.settings.has(cert) != rules.settings.has(key)) {
    rules.refuse(ProblemId::rule_t1, {cert, key}, fmt::format("{} and {} need each other", cert, key), "set both");
  }
  // For kubeadm's files, the names tell which certificate and key belong together. Preflight checks other files.
  const auto stem = [&](const std::string& flag, const char* ending) {
    const auto file = path::clean(rules.settings.get(flag));
    const auto folder = path::join(rules.context.certificates_dir, "etcd/");
    for (const auto* name : {"ca", "server", "peer", "healthcheck-client"}) {
      if (file == folder + name + ending) return std::string(name);
    }
    return std::string();
  };
  if (const auto own = stem(cert, ".crt"), other = stem(key, ".key"); !own.empty() && !other.empty() && own != other) {
    rules.refuse(ProblemId::rule_t1, {cert, key}, rules.shown(key) + " is not the key of " + rules.shown(cert),
                 "set both to one pair");
  }
}

// `side` is "" for clients and "peer-" for peers.
void check_side(const Rules& rules, const std::string& side, const Strings& listen_flags) {
  const auto& settings = rules.settings;
  const auto cert = side + "cert-file";
  const auto ca = side + "trusted-ca-file";
  const auto automatic = side + "auto-tls";
  check_pair(rules, cert, side + "key-file");
  check_pair(rules, side + "client-cert-file", side + "client-key-file");
  for (const auto& flag : listen_flags) {
    const auto urls = settings.urls(flag);
    const auto* secure = first_where(urls, [](const net::Url& url) { return url.is_secure(); });
    if (secure == nullptr) continue;
    if (!settings.has(cert) && !settings.has(side + "key-file") && !settings.is_on(automatic)) {
      rules.refuse(ProblemId::rule_t1, {cert}, fmt::format("{} is removed, but {} has {}", cert, flag, secure->str()),
                   "keep the certificate and its key");
    }
    if (settings.is_on(side + "client-cert-auth") && !settings.has(ca) && !settings.has(side + "ca-file")) {
      rules.refuse(ProblemId::rule_t4, {ca},
                   fmt::format("{} is removed, so {}client-cert-auth would reject every certificate", ca, side),
                   "keep it");
    }
  }
  if (settings.has(ca) && settings.has(side + "client-cert-auth") && !settings.is_on(side + "client-cert-auth") &&
      rules.since(4)) {
    rules.warn({side + "client-cert-auth"},
               fmt::format("etcd asks for client certificates all the same while {} is set", ca));
  }
  if (!settings.is_on(automatic)) return;
  if (settings.has(cert)) {
    rules.warn({automatic}, fmt::format("{} has no effect while {} is set", automatic, cert));
  } else if (settings.get("self-signed-cert-validity") == "0") {
    rules.refuse(ProblemId::rule_v10, {"self-signed-cert-validity"},
                 "self-signed-cert-validity=0 leaves " + automatic + " no time", "write 1 or more years");
  }
}

void check_ciphers(const Rules& rules) {
  const std::string flag = "cipher-suites";
  const auto chosen = text::split(rules.settings.get(flag), ',');
  if (chosen.empty()) return;
  if (rules.settings.get("tls-min-version") == "TLS1.3") {
    rules.refuse(ProblemId::rule_t6, {flag, "tls-min-version"},
                 "cipher-suites cannot be set when tls-min-version is TLS1.3", "remove one");
  }
  auto known = cipher_suites();
  const auto& release = rules.context.release;
  // Older releases have their own list of suites, which lacks the names that Go added later.
  if (release && *release < Version{4, 22}) {
    std::erase_if(
        known, [](const std::string& name) { return !text::has(name, "_WITH_") || name.ends_with("POLY1305_SHA256"); });
  }
  for (const auto& name : chosen) {
    if (contains(known, name)) continue;
    const auto meant = text::closest(name, known);
    return rules.refuse(ProblemId::rule_t7, {flag}, "cipher-suites: " + text::quote(name) + " is not known to etcd",
                        meant.empty() ? "use the names of Go's crypto/tls" : "did you mean " + meant + "?");
  }
  if (!contains(chosen, "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256") &&
      !contains(chosen, "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256")) {
    rules.refuse(
        ProblemId::rule_t8, {flag}, "cipher-suites lacks the suite that HTTP/2 requires",
        "add TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, or TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256 for ECDSA keys");
  }
}

}  // namespace

void check_tls(const Rules& rules) {
  const auto& settings = rules.settings;
  check_side(rules, "", {"listen-client-urls", "listen-client-http-urls", "listen-metrics-urls"});
  check_side(rules, "peer-", {"listen-peer-urls"});
  check_ciphers(rules);
  if (settings.get("tls-min-version") == "TLS1.3" && settings.get("tls-max-version") == "TLS1.2") {
    rules.refuse(ProblemId::rule_t6, {"tls-min-version", "tls-max-version"},
                 "tls-min-version=TLS1.3 is above tls-max-version=TLS1.2",
                 "lower tls-min-version, or raise tls-max-version");
  }
  const Strings allowed{"peer-cert-allowed-cn", "peer-cert-allowed-hostname"};
  if (settings.has(allowed[0]) && settings.has(allowed[1])) {
    rules.refuse(ProblemId::rule_t9, allowed, allowed[0] + " and " + allowed[1] + " exclude each other", "keep one");
  }
}

}  // namespace etcdboot::flags
