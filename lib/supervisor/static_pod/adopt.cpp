#include "lib/supervisor/static_pod/adopt.hpp"

#include <fmt/core.h>

#include <utility>

#include "lib/config/read.hpp"
#include "lib/doc/yaml.hpp"
#include "lib/flags/table.hpp"
#include "lib/manifest/as_written.hpp"
#include "lib/manifest/compare.hpp"
#include "lib/manifest/strategic.hpp"
#include "lib/manifest/validate.hpp"
#include "lib/render/render.hpp"
#include "lib/supervisor/adopt_flags.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::supervisor {
namespace {

using doc::Value;
using manifest::Manifest;

std::vector<config::Volume> host_volumes(const Manifest& manifest) {
  std::vector<config::Volume> volumes;
  for (const auto& mount : (*manifest::find_container(manifest.pod()))["volumeMounts"].items()) {
    for (const auto& volume : manifest.pod()["spec"]["volumes"].items()) {
      const auto& source = volume["hostPath"];
      if (volume["name"] != mount["name"] || !source.is_map()) continue;
      volumes.push_back({mount["name"].str(), path::clean(source["path"].str()), path::clean(mount["mountPath"].str()),
                         source["type"].str(), mount["readOnly"].truth()});
    }
  }
  return volumes;
}

void adopt_volumes(const Manifest& installed, const Manifest& plain, config::LocalEtcd& etcd, Strings& summary) {
  const auto ours = host_volumes(plain);
  for (const auto& volume : host_volumes(installed)) {
    const auto same = [&](const config::Volume& other) {
      return other.name == volume.name && other.host_path == volume.host_path && other.mount_path == volume.mount_path;
    };
    if (first_where(ours, same) != nullptr) continue;
    etcd.volumes.push_back(volume);
    summary.push_back("the volume " + volume.name);
  }
}

void adopt_image(const Manifest& installed, const Manifest& plain, config::LocalEtcd& etcd, Strings& summary) {
  const auto theirs = render::split_reference(installed.image());
  const auto ours = render::split_reference(plain.image());
  if (theirs.repository != ours.repository) etcd.image_repository.value = theirs.repository;
  if (theirs.tag != ours.tag) etcd.image_tag.value = theirs.tag;
  if (installed.image() != plain.image()) summary.push_back("the image " + installed.image());
}

// Adds to `inputs`, and to the layer, all that a config can say.
void adopt_config(const Manifest& installed, render::Inputs& inputs, const host::Facts& facts, Adopted& adopted) {
  auto& summary = adopted.summary;
  const auto cluster = adopt_certificates_dir(installed, render::draft(inputs, facts).manifest);
  inputs.clusters.push_back(cluster);
  auto& etcd = inputs.nodes.emplace_back().etcd;
  adopt_image(installed, render::draft(inputs, facts).manifest, etcd, summary);
  adopt_settings(
      installed, [&]() -> member::Spec { return render::draft(inputs, facts).manifest; }, etcd, adopted);
  adopt_volumes(installed, render::draft(inputs, facts).manifest, etcd, summary);
  if (!add_adopted_source(cluster, inputs.nodes.back(), adopted)) return;
  // Later runs render what is read back.
  inputs.nodes.back() = config::read_saved(adopted.layer.sources.back().yaml, manifest::file).nodes.back();
}

// The pod that adoption aims at: sealed, and without service links unless it asks for them.
Manifest goal_for(const Manifest& installed, const Manifest& rendered) {
  auto seal = installed.seal();
  if (installed.settings().is_on("force-new-cluster")) seal.emplace_back("force-new-cluster", "");
  auto pod = installed.with_flags(seal).pod();
  pod.slot("status") = rendered.pod()["status"];
  if (pod["spec"]["enableServiceLinks"].is_null()) pod.slot("spec").slot("enableServiceLinks") = false;
  return Manifest(std::move(pod), installed.machine());
}

// Nothing if the config alone renders the pod.
std::optional<manifest::Patch> patch_for(const Manifest& goal, const Manifest& rendered) {
  if (manifest::tidied(goal.pod()) == manifest::tidied(rendered.pod())) return std::nullopt;
  auto rest = manifest::without_invocation(goal.pod());
  // As a patch, the image would outlast an upgrade.
  manifest::find_container(rest)->slot("image") = rendered.image();
  auto patch = manifest::strategic_diff(manifest::without_invocation(rendered.pod()), rest);
  // A port's number is its key, so a change to one would not apply once the listener has moved.
  if (const auto* etcd = manifest::find_container(std::as_const(patch)); etcd != nullptr && (*etcd)["ports"].is_list())
    manifest::find_container(patch)->slot("ports") =
        manifest::replacing_list((*manifest::find_container(rest))["ports"].items());
  patch.slot(manifest::record_key) = manifest::record_of(goal, rendered);
  return manifest::Patch{manifest::adopted_patch, doc::to_yaml(patch)};
}

// What no layer can keep, whatever is rendered.
std::vector<Problem> faults_of(const Manifest& installed) {
  std::vector<Problem> faults;
  const auto& settings = installed.settings();
  const auto invocation = manifest::read_invocation(*manifest::find_container(installed.pod()), {});
  if (invocation.layer.args.empty() && !settings.has("data-dir")) {
    faults.push_back({Origin(), "etcd's flags are not words of its command, but lie in a script or a file",
                      "write each flag in the manifest as a word of `command`; a wrapper may stand before etcd"});
  } else if (!invocation.strays.empty()) {
    faults.push_back({Origin(), "the command has the word " + text::quote(invocation.strays[0]) + ", which is no flag",
                      "write each flag in the manifest as --name=value"});
  }
  if (settings.is_on("force-new-cluster")) {
    faults.push_back({Origin(), "force-new-cluster cannot stay, as it drops the other members at each restart",
                      "remove it from the manifest"});
  }
  if (const auto* name = settings.find("name"); name != nullptr && name->opaque)
    faults.push_back({Origin(), "the member's name is known only to the kubelet", "write it out in the manifest"});
  for (const auto& fault : manifest::pod_faults(installed.pod()))
    faults.push_back({Origin(), fault.path + " " + fault.what, "in the manifest, " + fault.fix});
  return faults;
}

}  // namespace

Adopted adopt_manifest(const Manifest& installed, render::Inputs inputs, const host::Facts& facts) {
  Adopted adopted;
  adopted.losses = faults_of(installed);
  adopt_config(installed, inputs, facts, adopted);
  const auto rendered = render::draft(inputs, facts).manifest;
  const auto goal = goal_for(installed, rendered);
  const auto patch = patch_for(goal, rendered);
  if (!patch) return adopted;

  inputs.patches = adopted.layer.patches = {*patch};
  Strings parts;
  for (const auto& part : manifest::part_changes(rendered.pod(), goal.pod())) parts.push_back(part.name);
  adopted.summary.push_back(fmt::format(
      "{} as the patch {}", parts.empty() ? "the way that it is written" : "the pod's " + text::join(parts, ", "),
      manifest::adopted_patch));
  if (!adopted.losses.empty()) return adopted;
  for (const auto& part : manifest::part_changes(goal.pod(), render::draft(inputs, facts).manifest.pod())) {
    adopted.losses.push_back({Origin(),
                              fmt::format("the pod's {} would change from {} to {}", part.name,
                                          part.before.value_or("nothing"), part.after.value_or("nothing")),
                              "make that change in the manifest"});
  }
  return adopted;
}

}  // namespace etcdboot::supervisor
