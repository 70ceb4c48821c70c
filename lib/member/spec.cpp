#include "lib/member/spec.hpp"

#include "lib/flags/context.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::member {

const Strings& file_flags() {
  static const Strings names{"cert-file",
                             "key-file",
                             "trusted-ca-file",
                             "ca-file",
                             "client-cert-file",
                             "client-key-file",
                             "client-crl-file",
                             "peer-cert-file",
                             "peer-key-file",
                             "peer-trusted-ca-file",
                             "peer-ca-file",
                             "peer-client-cert-file",
                             "peer-client-key-file",
                             "peer-crl-file",
                             "discovery-cert",
                             "discovery-key",
                             "discovery-cacert"};
  return names;
}

Spec::Spec(const Terms& terms, std::string text, flags::Settings settings, std::string image, std::string program,
           std::vector<Mount> mounts, std::string certificates_dir)
    : terms_(terms),
      text_(std::move(text)),
      settings_(std::move(settings)),
      image_(std::move(image)),
      program_(std::move(program)),
      mounts_(std::move(mounts)),
      certificates_dir_(std::move(certificates_dir)) {}

net::Urls Spec::local_endpoints() const {
  net::Urls endpoints;
  for (const auto& url : settings_.urls("listen-client-urls")) {
    if (!url.is_unix()) add_once(endpoints, url.dialable());
  }
  for (const auto& url : client_urls()) {
    if (endpoints.empty()) endpoints.push_back(url);
  }
  return endpoints;
}

const Mount* Spec::mount_of(std::string_view inside) const {
  const Mount* nearest = nullptr;
  for (const auto& mount : mounts_) {
    if (path::within(inside, mount.inside) && (nearest == nullptr || mount.inside.size() >= nearest->inside.size()))
      nearest = &mount;
  }
  return nearest;
}

std::string Spec::host_path_of(std::string_view flag) const {
  const auto inside = path::clean(settings_.get(flag));
  const auto* nearest = mount_of(inside);
  if (!inside.starts_with('/') || nearest == nullptr || nearest->on_host.empty()) return "";
  return path::clean(nearest->on_host + "/" + inside.substr(nearest->inside.size()));
}

std::string Spec::certificates_dir() const {
  if (!certificates_dir_.empty()) return certificates_dir_;
  const auto folder = path::parent(host_path_of("trusted-ca-file"));
  return path::base_name(folder) == "etcd" ? path::parent(folder) : flags::Context().certificates_dir;
}

}  // namespace etcdboot::member
