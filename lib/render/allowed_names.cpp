#include "lib/render/allowed_names.hpp"

#include <fmt/core.h>

#include "lib/render/image.hpp"

namespace etcdboot::render {
namespace {

std::string fault_by_flag(const std::string& flag, const std::string& value, const flags::Release& release,
                          const pki::Certificate& certificate) {
  const bool is_by_cn = flag.ends_with("-cn");
  const bool takes_list = !release || *release >= flags::Version{5, 15};
  const auto allows = [&](const std::string& name) {
    if (is_by_cn) return name == certificate.common_name;
    const bool has_brackets = name.starts_with('[') && name.ends_with(']');
    return certificate.covers(has_brackets ? name.substr(1, name.size() - 2) : name);
  };
  if (value.empty() || std::ranges::any_of(takes_list ? text::split(value, ',') : Strings{value}, allows)) return "";
  const auto what = is_by_cn                   ? "its common name, " + text::quote(certificate.common_name)
                    : certificate.sans.empty() ? "one without SANs"
                                               : "any of its SANs, " + text::join(certificate.sans, ", ");
  return fmt::format("{}={} does not allow {}{}", flag, value, what,
                     !takes_list && text::has(value, ",") ? "; before 3.5.15 etcd takes one name, and no list" : "");
}

}  // namespace

std::string name_fault(const flags::Settings& settings, const flags::Release& release, Port port,
                       const pki::Certificate& certificate) {
  const std::string side = port == Port::peer ? "peer-" : "";
  const auto listeners = settings.urls(port == Port::peer ? "listen-peer-urls" : "listen-client-urls");
  // Without a CA and a TLS listener, etcd asks for no certificate.
  if (!settings.has(side + "trusted-ca-file") || std::ranges::none_of(listeners, &net::Url::is_secure)) return "";
  const auto flags = port == Port::peer ? Strings{"peer-cert-allowed-cn", "peer-cert-allowed-hostname"}
                                        : Strings{"client-cert-allowed-hostname"};
  for (const auto& flag : flags) {
    if (auto fault = fault_by_flag(flag, settings.get(flag), release, certificate); !fault.empty()) return fault;
  }
  return "";
}

std::string name_fault(const member::Spec& member, Port port, std::string_view pem) {
  const auto certificate = pki::Certificate::parse(pem);
  if (!certificate) return "";
  return name_fault(member.settings(), release_of(member.image()), port, *certificate);
}

}  // namespace etcdboot::render
