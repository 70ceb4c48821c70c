#include "lib/render/render.hpp"

#include <fmt/core.h>

#include "lib/flags/expand.hpp"
#include "lib/flags/pipeline.hpp"
#include "lib/manifest/mounts.hpp"
#include "lib/manifest/pod.hpp"
#include "lib/render/machine.hpp"
#include "lib/render/needs.hpp"

namespace etcdboot::render {
namespace {

std::vector<flags::Layer> layers_of(const Inputs& inputs) {
  std::vector<flags::Layer> layers;
  for (const auto* section : sections(inputs)) {
    const bool cluster_wide = layers.size() < 2 * inputs.clusters.size();
    const auto scope = cluster_wide ? flags::Scope::cluster : flags::Scope::node;
    // `dataDir` lies just below the flags of its document, as in kubeadm.
    layers.push_back({scope});
    if (section->data_dir)
      layers.back().args.push_back({"data-dir", section->data_dir.value, section->data_dir.origin});
    layers.push_back({scope, section->args, section->envs});
  }
  return layers;
}

manifest::MountInputs mount_inputs(const Inputs& inputs, const host::Facts& facts, const flags::Context& context) {
  manifest::MountInputs result{context.certificates_dir};
  for (const auto* section : sections(inputs)) append(result.extra, section->volumes);
  for (auto& volume : result.extra) {
    volume.host_path = flags::expand_placeholders(volume.host_path, context.machine);
    volume.mount_path = flags::expand_placeholders(volume.mount_path, context.machine);
  }
  if (context.machine.is_here) result.host_mounts = facts.mount_points;
  return result;
}

// kubeadm gives every API server the cluster-wide advertise-client-urls as they are typed, or else loopback.
void check_api_server(const Inputs& inputs, const flags::Settings& settings, Diagnostics& diagnostics) {
  if (highest(inputs, &config::Cluster::etcd_servers) || !diagnostics.problems.empty()) return;
  config::Field dialed{"https://127.0.0.1:2379", settings.blame({"listen-client-urls"})};
  for (const auto& cluster : inputs.clusters) {
    for (const auto& arg : cluster.etcd.args) {
      if (arg.name == "advertise-client-urls") dialed.override_with({arg.value, arg.origin});
    }
  }
  auto reachable = settings.urls("advertise-client-urls");
  for (const auto& url : settings.urls("listen-client-urls")) {
    reachable.push_back(url.dialable());
    if (url.is_wildcard()) reachable.push_back({url.scheme, "127.0.0.1", url.port});
  }
  const auto urls = net::parse_urls(dialed.value);
  if (reachable.empty() ||
      std::any_of(urls.begin(), urls.end(), [&](const net::Url& url) { return contains(reachable, url); }))
    return;
  const auto* local = first_where(reachable, [](const net::Url& url) { return url.is_loopback(); });
  diagnostics.warn(
      dialed.origin,
      fmt::format("kubeadm's API server would dial {}, which is not this member; if you use kubeadm, add to "
                  "apiServer.extraArgs: {{name: etcd-servers, value: \"{}\"}}",
                  dialed.value, (local != nullptr ? *local : reachable.front()).str()));
}

void check_storage(const Plan& plan, const Inputs& inputs, Diagnostics& diagnostics) {
  for (const auto* flag : {"data-dir", "wal-dir"}) {
    if (inputs.patches.empty() || !plan.settings.get(flag).starts_with('/') ||
        !plan.manifest.host_path_of(flag).empty())
      continue;
    diagnostics.refuse_by_rule(
        "mount", {inputs.patches.back().path},
        fmt::format("after the patches, {} lies in no hostPath volume, and would vanish with the pod", flag),
        "leave its volume as it is");
  }
}

}  // namespace

Plan render(const Inputs& inputs, const host::Facts& facts, Diagnostics& diagnostics) {
  Plan plan;
  plan.machine = choose_machine(inputs, facts, diagnostics);
  plan.image = choose_image(inputs, diagnostics);
  plan.needs = read_needs(inputs, diagnostics);
  flags::Context context{plan.image.release, plan.machine, inputs.membership, plan.needs.directory};
  if (const auto domain = highest(inputs, &config::Cluster::dns_domain)) context.dns_domain = text::lower(domain.value);
  context.allow_unknown_flags = inputs.allow_unknown_flags;
  auto layers = layers_of(inputs);
  auto mounts = mount_inputs(inputs, facts, context);
  Strings removed_variables;
  const auto build = [&](Diagnostics& findings) {
    plan.settings = flags::resolve(layers, context, findings);
    for (const auto& name : removed_variables) plan.settings.variables.erase(name);
    return manifest::build_pod(plan.settings, plan.image.reference, context.release,
                               manifest::volumes_for(plan.settings, mounts, findings), inputs.begins_as_learner);
  };

  if (inputs.patches.empty()) {
    plan.manifest = manifest::Manifest(build(diagnostics));
  } else {
    // A patch may correct what a lower layer got wrong, so only the second rendering is judged.
    Diagnostics ignored;
    const auto plain = build(ignored);
    auto patched = manifest::apply_patches(plain, inputs.patches, diagnostics);
    if (const auto image = (*manifest::find_container(patched.pod))["image"].str(); image != plan.image.reference) {
      const bool is_versioned = flags::Version::parse(split_reference(image).tag).has_value();
      plan.image =
          describe_image(image, patched.image_origin,
                         is_versioned ? config::Field() : highest(inputs, &config::LocalEtcd::version), diagnostics);
      context.release = plan.image.release;
    }
    layers.push_back(patched.layer);
    mounts.patched = patched.mount_paths;
    removed_variables = patched.removed_variables;
    plan.manifest = manifest::Manifest(manifest::rebase_patches(plain, patched.pod, build(diagnostics)));
  }
  add_sans(plan.needs, inputs, plan.settings, context, diagnostics);
  check_storage(plan, inputs, diagnostics);
  check_api_server(inputs, plan.settings, diagnostics);
  return plan;
}

}  // namespace etcdboot::render
