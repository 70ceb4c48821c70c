#pragma once

#include <string>
#include <vector>

#include "lib/flags/context.hpp"
#include "lib/member/spec.hpp"

namespace etcdboot::manifest {

constexpr const char* folder = "/etc/kubernetes/manifests";
constexpr const char* file = "/etc/kubernetes/manifests/etcd.yaml";
constexpr const char* client_url_annotation = "kubeadm.kubernetes.io/etcd.advertise-client-urls";

/// The container named etcd, or null.
const doc::Value* find_container(const doc::Value& pod);
doc::Value* find_container(doc::Value& pod);

/// The etcd container's command line and environment.
struct Invocation {
  /// The words up to and including etcd itself.
  Strings program;
  flags::Layer layer;
  /// Words that are neither flag nor value, and that etcd exits on.
  Strings strays;
};
Invocation read_invocation(const doc::Value& container, const Origin& origin);
/// The flags as etcd reads them: of repeats the last wins, but feature gates add up.
std::map<std::string, std::string> flag_values(const flags::Layer& layer);

/// A member as a static pod, whoever wrote it.
class Manifest : public member::Spec {
 public:
  Manifest() = default;
  explicit Manifest(doc::Value pod);
  /// Throws an Error that names `source` if the text is no etcd pod.
  static Manifest parse(const std::string& text, const std::string& source);

  const doc::Value& pod() const { return pod_; }

  /// This pod with these flags set, or removed where the value is empty.
  Manifest with_flags(const std::vector<std::pair<std::string, std::string>>& changes) const;
  /// Whether both run the same pod, however their flags are ordered.
  bool runs_as(const Manifest& other) const;

 private:
  Manifest(doc::Value pod, std::string text);

  doc::Value pod_;
};

}  // namespace etcdboot::manifest
