#include "lib/supervisor/static_pod/pod_format.hpp"

#include "lib/manifest/compare.hpp"
#include "lib/supervisor/static_pod/adopt.hpp"

namespace etcdboot::supervisor {
namespace {

// The kubelet's name and address for the node. The address is taken to be the one that the member was made for, or
// else that of the default route.
flags::Machine machine_for(const manifest::Manifest& manifest, const host::Facts& facts) {
  const auto& annotation = manifest.pod()["metadata"]["annotations"][manifest::client_url_annotation];
  for (const auto& url : net::parse_urls(annotation.str())) {
    if (const auto ip = url.ip(); ip && ip->is_routable() && facts.has(*ip)) return {text::lower(facts.name), *ip};
  }
  return facts.default_address ? flags::Machine{text::lower(facts.name), *facts.default_address} : flags::Machine();
}

manifest::Manifest manifest_of(const member::Spec& member) {
  return manifest::Manifest::parse(member.text(), manifest::file).on(member.machine());
}

class PodFormat : public Format {
 public:
  // YAML has no fixed beginning, so only the parser can tell that a text is no pod.
  bool recognizes(const std::string& /*text*/) const override { return true; }

  // kubeadm sets this field in no version, and every manifest of ours has it.
  bool is_kubeadms(const std::string& text) const override {
    return text::has(text, manifest::client_url_annotation) && !text::has(text, "enableServiceLinks");
  }

  member::Spec parse(const std::string& text, const std::string& source, const GetFacts& facts) const override {
    auto manifest = manifest::Manifest::parse(text, source);
    const auto is_opaque = [](const auto& flag) { return flag.second.opaque; };
    if (first_where(manifest.settings().flags, is_opaque) == nullptr) return manifest;
    return manifest.on(machine_for(manifest, facts()));
  }

  doc::Value to_value(const member::Spec& member) const override { return manifest_of(member).pod(); }

  member::Spec with_flags(const member::Spec& member, const FlagChanges& changes) const override {
    return manifest_of(member).with_flags(changes);
  }

  bool runs_alike(const member::Spec& a, const member::Spec& b) const override {
    return a.text() == b.text() || manifest_of(a).runs_as(manifest_of(b));
  }

  std::vector<member::PartChange> other_differences(const member::Spec& a, const member::Spec& b) const override {
    if (a.text() == b.text()) return {};
    return manifest::part_changes(to_value(a), to_value(b));
  }

  Adopted adopt(const member::Spec& installed, const render::Inputs& inputs, const host::Facts& facts) const override {
    return adopt_manifest(manifest_of(installed), inputs, facts);
  }
};

}  // namespace

std::unique_ptr<Format> make_pod_format() { return std::make_unique<PodFormat>(); }

}  // namespace etcdboot::supervisor
