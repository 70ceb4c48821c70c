#pragma once

#include <string>
#include <vector>

#include "lib/manifest/invocation.hpp"
#include "lib/member/spec.hpp"

namespace etcdboot::manifest {

constexpr const char* folder = "/etc/kubernetes/manifests";
constexpr const char* file = "/etc/kubernetes/manifests/etcd.yaml";
inline constexpr member::Terms terms{"kubelet", "pod", "manifest",
                                     "image",   file,  "move the manifest out of its folder, wait for etcd to stop"};
constexpr const char* client_url_annotation = "kubeadm.kubernetes.io/etcd.advertise-client-urls";

/// The container named etcd, or null.
const doc::Value* find_container(const doc::Value& pod);
doc::Value* find_container(doc::Value& pod);

/// A member as a static pod, whoever wrote it.
class Manifest : public member::Spec {
 public:
  Manifest() = default;
  /// `machine` supplies the values of variables that take the node's name or address from the kubelet.
  explicit Manifest(doc::Value pod, const flags::Machine& machine = {});
  /// Throws an Error that names `source` if the text is no etcd pod.
  static Manifest parse(const std::string& text, const std::string& source);
  /// The same manifest, as it runs on that machine.
  Manifest on(const flags::Machine& machine) const { return {pod_, text(), machine}; }

  const doc::Value& pod() const { return pod_; }

  /// This pod with these flags set, or removed where the value is empty.
  Manifest with_flags(const std::vector<std::pair<std::string, std::string>>& changes) const;
  /// Whether both run the same pod, however it is written.
  bool runs_as(const Manifest& other) const;

 private:
  Manifest(doc::Value pod, std::string text, const flags::Machine& machine);

  doc::Value pod_;
};

}  // namespace etcdboot::manifest
