#include "lib/supervisor/static_pod/pod_format.hpp"

#include "lib/manifest/strategic.hpp"
#include "lib/supervisor/static_pod/adopt.hpp"

namespace etcdboot::supervisor {
namespace {

manifest::Manifest manifest_of(const member::Spec& member) {
  return manifest::Manifest::parse(member.text(), manifest::file);
}

class PodFormat : public Format {
 public:
  std::string kind() const override { return "pod"; }
  std::string file() const override { return manifest::file; }

  member::Spec parse(const std::string& text, const std::string& source) const override {
    return manifest::Manifest::parse(text, source);
  }

  doc::Value to_value(const member::Spec& member) const override { return manifest_of(member).pod(); }

  member::Spec with_flags(const member::Spec& member, const FlagChanges& changes) const override {
    return manifest_of(member).with_flags(changes);
  }

  bool runs_alike(const member::Spec& a, const member::Spec& b) const override {
    return a.text() == b.text() || manifest_of(a).runs_as(manifest_of(b));
  }

  Strings other_differences(const member::Spec& a, const member::Spec& b) const override {
    if (a.text() == b.text()) return {};
    const auto difference = manifest::strategic_diff(to_value(a), to_value(b), manifest::Deletions::kept);
    Strings parts;
    for (const auto* section : {"metadata", "spec"}) {
      for (const auto& entry : difference[section].entries()) {
        if (entry.key != "containers" && entry.key != "creationTimestamp") parts.push_back(entry.key);
      }
    }
    for (const auto& container : difference["spec"]["containers"].items()) {
      if (container["name"].str() != "etcd") {
        parts.push_back("container " + container["name"].str());
        continue;
      }
      for (const auto& entry : container.entries()) {
        if (!contains(Strings{"name", "command", "args", "env", "image"}, entry.key)) parts.push_back(entry.key);
      }
    }
    return parts;
  }

  Adopted adopt(const member::Spec& installed, const render::Inputs& inputs, const host::Facts& facts) const override {
    return adopt_manifest(manifest_of(installed), inputs, facts);
  }
};

}  // namespace

const Format& pod_format() {
  static const PodFormat instance;
  return instance;
}

}  // namespace etcdboot::supervisor
