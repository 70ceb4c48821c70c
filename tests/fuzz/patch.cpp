#include "lib/config/read.hpp"
#include "lib/manifest/as_written.hpp"
#include "lib/manifest/validate.hpp"
#include "lib/render/render.hpp"
#include "tests/fuzz/target.hpp"

namespace {

std::string patch_name_for(const std::string& content) {
  if (content.starts_with("#merge")) return "etcd+merge.yaml";
  if (content.starts_with("#adopted")) return etcdboot::manifest::adopted_patch;
  return content.starts_with('[') || content.starts_with("- ") ? "etcd+json.yaml" : "etcd.yaml";
}

}  // namespace

// Form feeds separate the patches, and the start of each tells its type. If they are accepted, the manifest must read
// back as a pod that runs the same, with the same flags, and in which the kubelet finds no fault.
void fuzz_one(std::string_view input) {
  using namespace etcdboot;
  static const auto address = net::Subnet::parse("192.0.2.1/24").value_or(net::Subnet());
  static const host::Facts facts{"cp1", {address}, address.address};
  Diagnostics diagnostics;
  render::Inputs inputs;
  static const auto clusters = config::read("kind: ClusterConfiguration", "fuzz", diagnostics).clusters;
  inputs.clusters = clusters;
  static const auto plain = render::render(inputs, facts, diagnostics).manifest.pod();
  must(diagnostics.problems.empty());
  for (const auto& content : text::split(input, '\f')) {
    if (inputs.patches.size() < 4) inputs.patches.push_back({patch_name_for(content), content});
  }
  // Most inputs are refused here, at a fraction of a whole rendering's cost.
  manifest::apply_patches(plain, inputs.patches, "", diagnostics);
  if (!diagnostics.problems.empty()) return;
  const auto plan = render::render(inputs, facts, diagnostics);
  if (!diagnostics.problems.empty()) return;
  must(succeeds([&] {
    const auto again = manifest::Manifest::parse(plan.manifest.text(), "").on(plan.machine);
    must(again.runs_as(plan.manifest));
    must(again.text() == manifest::Manifest(again.pod()).text());
    must(manifest::pod_faults(again.pod()).empty());
  }));
}
