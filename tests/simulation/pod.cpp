#include "tests/simulation/pod.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "lib/diag/error.hpp"
#include "lib/doc/yaml.hpp"
#include "lib/flags/table.hpp"
#include "lib/manifest/manifest.hpp"
#include "lib/unit/unit.hpp"
#include "tests/simulation/etcd_state.hpp"

namespace etcdboot::sim {
namespace {

Strings command_on_host(const doc::Value& spec) {
  const auto& container = spec["containers"].items().at(0);
  auto words = container["command"].strings();
  for (const auto& mount : container["volumeMounts"].items()) {
    for (const auto& volume : spec["volumes"].items()) {
      if (volume["name"].str() != mount["name"].str()) continue;
      for (auto& word : words)
        word = text::replace_all(word, mount["mountPath"].str(), volume["hostPath"]["path"].str());
    }
  }
  return words;
}

void read_etcd_flags(const member::Spec& manifest, Pod& pod) {
  const auto& settings = manifest.settings();
  const auto tls_files = [&](const std::string& side) {
    return TlsFiles{manifest.host_path_of(side + "cert-file"), manifest.host_path_of(side + "key-file"),
                    manifest.host_path_of(side + "trusted-ca-file"),
                    manifest.host_path_of(side.empty() ? "client-crl-file" : "peer-crl-file")};
  };
  pod.name = manifest.name();
  pod.data_dir = manifest.data_dir();
  pod.wal_dir = settings.has("wal-dir") ? manifest.host_path_of("wal-dir") : pod.data_dir + "/member/wal";
  pod.peer_urls = manifest.peer_urls();
  pod.client_urls = settings.urls("advertise-client-urls");
  pod.peer_listeners = settings.urls("listen-peer-urls");
  pod.client_listeners = settings.urls("listen-client-urls");
  for (const auto& flag : flags::listen_flags()) append(pod.listeners, settings.urls(flag));
  pod.peer_tls = tls_files("peer-");
  pod.server_tls = tls_files("");
  pod.peers = flags::parse_peers(settings.get("initial-cluster"));
  pod.token = settings.get("initial-cluster-token");
  pod.uses_srv = settings.has("discovery-srv");
  pod.has_srv_name = settings.has("discovery-srv-name");
  pod.joins = settings.get("initial-cluster-state") == "existing";
  pod.forces_new_cluster = settings.is_on("force-new-cluster");
  pod.crashes = settings.get(crashing_flag) == bad_value;
  pod.is_mute = settings.get(muting_flag) == bad_value;
  for (const auto& word : pod.command) {
    const auto flag = word.starts_with("--") ? text::cut(word.substr(2), "=").before : "";
    if (!flag.empty() && !flags::exists(flag, pod.version)) pod.unknown_flag = flag;
  }
}

std::shared_ptr<const Pod> read_pod(const std::string& text) try {
  const auto documents = doc::read_yaml(text, "pod");
  if (documents.empty()) return nullptr;
  const auto& spec = documents.front()["spec"];
  auto pod = std::make_shared<Pod>();
  pod->text = text;
  pod->uid = fmt::format("{:016x}", hash_of(text));
  pod->image = spec["containers"].items().at(0)["image"].str();
  pod->version = flags::Version::parse(pod->image.substr(pod->image.rfind(':') + 1)).value_or(flags::Version{5, 16});
  pod->command = command_on_host(spec);
  pod->restarts = spec["restartPolicy"].str() != "Never";
  if (pod->command.size() > 2 && pod->command.front() == "etcd")
    read_etcd_flags(manifest::Manifest(documents.front()), *pod);
  return pod;
} catch (const Error&) {
  return nullptr;
}

}  // namespace

std::shared_ptr<const Pod> Pod::parse(const std::string& text) {
  static std::unordered_map<std::string, std::shared_ptr<const Pod>> known;
  if (text.empty()) return nullptr;
  if (const auto found = known.find(text); found != known.end()) return found->second;
  if (known.size() > 5000) known.clear();
  return known[text] = read_pod(text);
}

std::shared_ptr<const Pod> Pod::of_unit(const std::string& text) {
  static std::unordered_map<std::string, std::shared_ptr<Pod>> known;
  auto& pod = known[text];
  if (pod) return pod;
  const auto unit = unit::Unit::parse(text, "unit");
  pod = std::make_shared<Pod>();
  pod->text = text;
  pod->version = {5, 16};
  pod->command = {unit.program()};
  for (const auto& [name, value] : unit.parts().flags) pod->command.push_back(fmt::format("--{}={}", name, value));
  read_etcd_flags(unit, *pod);
  return pod;
}

}  // namespace etcdboot::sim
