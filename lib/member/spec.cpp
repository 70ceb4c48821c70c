#include "lib/member/spec.hpp"

#include "lib/flags/table.hpp"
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

std::string binary_reference(const std::string& binary, const std::string& version) {
  return version.empty() ? binary : binary + ":" + version;
}

Spec::Spec(const Terms& terms, std::string text, flags::Settings settings, std::string image, std::string program,
           std::vector<Mount> mounts, std::string certificates_dir, flags::Machine machine)
    : terms_(terms),
      text_(std::move(text)),
      settings_(std::move(settings)),
      image_(std::move(image)),
      program_(std::move(program)),
      mounts_(std::move(mounts)),
      certificates_dir_(std::move(certificates_dir)),
      machine_(std::move(machine)) {}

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

bool Spec::is_sealed() const {
  if (may_found()) return false;
  const auto srv_name = settings_.get("discovery-srv-name");
  if (settings_.has("discovery-srv")) return srv_name == flags::sealed_srv_name(srv_name);
  const auto* list = settings_.find("initial-cluster");
  return list == nullptr || (!list->opaque && peers().size() <= 1);
}

FlagChanges Spec::seal() const {
  FlagChanges changes{{"initial-cluster-state", "existing"}};
  if (settings_.has("discovery-srv")) {
    changes.emplace_back("discovery-srv-name", flags::sealed_srv_name(settings_.get("discovery-srv-name")));
    return changes;
  }
  const auto listed = peers();
  const auto* own = first_where(listed, [&](const flags::Peer& peer) { return peer.name == name(); });
  const bool is_alone =
      own != nullptr ? listed.size() == 1 : !settings_.has("initial-cluster") && !uses_discovery_service();
  if (is_alone) return changes;
  changes.emplace_back("initial-cluster", flags::peers_to_string({{name(), own != nullptr ? own->urls : peer_urls()}}));
  for (const auto& flag : settings_.flags) {
    if (flag.first.starts_with("discovery") && flags::is_founding(flag.first)) changes.emplace_back(flag.first, "");
  }
  return changes;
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
