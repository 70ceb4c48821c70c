#include "lib/render/render.hpp"

#include <fmt/core.h>

#include <utility>

#include "lib/backup/settings.hpp"
#include "lib/flags/expand.hpp"
#include "lib/flags/pipeline.hpp"
#include "lib/flags/table.hpp"
#include "lib/manifest/as_written.hpp"
#include "lib/manifest/mounts.hpp"
#include "lib/manifest/pod.hpp"
#include "lib/manifest/validate.hpp"
#include "lib/pki/store.hpp"
#include "lib/render/binary.hpp"
#include "lib/render/machine.hpp"
#include "lib/render/needs.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::render {
namespace {

// A variable that etcd reads is a flag, so it is trimmed and must be one line. Other variables stay as typed.
flags::Layer with_plain_flags(flags::Layer layer, Diagnostics& diagnostics) {
  for (auto& env : layer.envs) {
    if (flags::flag_of(env.name).empty()) continue;
    env.value = text::trim(env.value);
    if (!text::is_printable(env.value))
      diagnostics.refuse(env.origin, env.name + " holds a control character, and etcd reads it as a flag",
                         "remove it, and check for a quote that is not closed");
  }
  return layer;
}

std::vector<flags::Layer> layers_of(const Inputs& inputs, Diagnostics& diagnostics) {
  std::vector<flags::Layer> layers;
  for (const auto* section : sections(inputs)) {
    const bool cluster_wide = layers.size() < 2 * inputs.clusters.size();
    const auto scope = cluster_wide ? flags::Scope::cluster : flags::Scope::node;
    // `dataDir` lies just below the flags of its document, as in kubeadm.
    layers.push_back({scope});
    if (section->data_dir)
      layers.back().args.push_back({"data-dir", section->data_dir.value, section->data_dir.origin});
    layers.push_back(with_plain_flags({scope, section->args, section->envs}, diagnostics));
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

Duration startup_time(const Inputs& inputs, Diagnostics& diagnostics) {
  auto field = highest(inputs, &config::Cluster::startup_timeout);
  field.override_with(highest(inputs, &config::Node::startup_timeout));
  const auto given = field ? text::parse_duration(field.value).value_or(0s) : 4min;
  if (given <= 0s)
    diagnostics.refuse(field.origin, "the time-out " + text::quote(field.value) + " is not a positive duration",
                       "write it as 4m");
  // A learner is never ready, and may take long to catch up.
  return std::clamp<Duration>(given, inputs.begins_as_learner ? 24h : Duration(1s), 24h * 365 * 200);
}

// kubeadm gives every API server the cluster-wide advertise-client-urls as they are typed, or else loopback.
void check_api_server(const Inputs& inputs, const flags::Settings& settings, Diagnostics& diagnostics) {
  if (highest(inputs, &config::Cluster::etcd_servers) || !diagnostics.problems.empty()) return;
  config::Field dialed{"https://127.0.0.1:2379", settings.origin_of({"listen-client-urls"})};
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

void check_mounts(const Plan& plan, const Origin& origin, Diagnostics& diagnostics) {
  const auto mount_for = [&](const std::string& flag) {
    return plan.manifest.mount_of(path::clean(plan.settings.get(flag)));
  };
  for (const auto* flag : {"data-dir", "wal-dir"}) {
    if (!plan.settings.get(flag).starts_with('/')) continue;
    const bool vanishes = plan.manifest.host_path_of(flag).empty();
    if (!vanishes && !mount_for(flag)->read_only) continue;
    diagnostics.refuse_by_rule(ProblemId::rule_mount, origin,
                               fmt::format("after the patches, {} lies in {}", flag,
                                           vanishes ? "no hostPath volume, and would vanish with the pod"
                                                    : "a read-only mount, and etcd could not write"),
                               "leave its volume as it is");
  }
  for (const auto& flag : member::file_flags()) {
    if (plan.settings.get(flag).starts_with('/') && mount_for(flag) == nullptr)
      diagnostics.warn(origin, "after the patches, " + flag + " lies in no volume, so the image must hold that file");
  }
}

// After any earlier problem the pod's faults are not reported, since they would only repeat that problem.
void check_pod(const Plan& plan, const Inputs& inputs, Diagnostics& diagnostics) {
  // Of the config, only a `valueFrom` reaches the pod as it was typed.
  const auto has_source = [](const doc::Value& variable) { return !variable["valueFrom"].is_null(); };
  const auto& variables = (*manifest::find_container(plan.manifest.pod()))["env"].items();
  if (inputs.patches.empty() && first_where(variables, has_source) == nullptr) return;
  const bool had_no_problem = diagnostics.problems.empty();
  const Origin origin{inputs.patches.empty() ? "" : inputs.patches.back().path};
  if (!inputs.patches.empty()) check_mounts(plan, origin, diagnostics);
  for (const auto& fault : had_no_problem ? manifest::pod_faults(plan.manifest.pod()) : manifest::Faults())
    manifest::report_fault(fault, origin, inputs.running_manifest, diagnostics);
}

// Drops the notes on how flags were rewritten if the adopted member keeps its flags as they were.
void keep_as_written(Plan& plan, const doc::Value& record, std::size_t earlier_notices, Diagnostics& diagnostics) {
  const auto rendered = std::exchange(plan.manifest, manifest::as_written(plan.manifest, record));
  if (rendered.runs_as(plan.manifest) || !manifest::is_as_recorded(rendered, record)) return;
  auto& notices = diagnostics.notices;
  notices.erase(std::remove_if(notices.begin() + static_cast<std::ptrdiff_t>(earlier_notices), notices.end(),
                               [](const Notice& notice) { return !notice.warning; }),
                notices.end());
}

}  // namespace

Plan render(const Inputs& inputs, const host::Facts& facts, Diagnostics& diagnostics) {
  Plan plan;
  plan.machine = choose_machine(inputs, facts, diagnostics);
  const bool is_pod = !binary_of(inputs);
  plan.image = is_pod ? choose_image(inputs, diagnostics) : choose_binary(inputs, facts, plan.machine, diagnostics);
  plan.needs = read_needs(inputs, diagnostics);
  flags::Context context{plan.image.release, plan.machine, inputs.membership, plan.needs.directory};
  if (const auto domain = highest(inputs, &config::Cluster::dns_domain)) context.dns_domain = text::lower(domain.value);
  context.allow_unknown_flags = inputs.allow_unknown_flags;
  context.is_probed = is_pod;
  if (inputs.revokes) context.revocation_list = pki::revocations_path(plan.needs.directory);
  auto layers = layers_of(inputs, diagnostics);
  auto mounts = mount_inputs(inputs, facts, context);
  Strings removed_variables;
  const auto startup = startup_time(inputs, diagnostics);
  const auto build = [&](Diagnostics& findings) {
    plan.settings = flags::resolve(layers, context, findings);
    for (const auto& name : removed_variables) plan.settings.variables.erase(name);
    return manifest::build_pod(plan.settings, plan.image.reference, context.release,
                               manifest::volumes_for(plan.settings, mounts, findings), startup);
  };

  if (!is_pod) {
    plan.settings = flags::resolve(layers, context, diagnostics);
    plan.unit = render_unit(plan, inputs, context, mounts, diagnostics);
  } else if (inputs.patches.empty()) {
    plan.manifest = manifest::Manifest(build(diagnostics), plan.machine);
  } else {
    // A patch may correct what a lower layer got wrong, so only the second rendering is judged.
    Diagnostics ignored;
    const auto plain = build(ignored);
    auto patched = manifest::apply_patches(plain, inputs.patches, inputs.running_manifest, diagnostics);
    if (const auto image = (*manifest::find_container(patched.pod))["image"].str(); image != plan.image.reference) {
      const bool is_versioned = release_of(image).has_value();
      plan.image =
          describe_image(image, patched.image_origin,
                         is_versioned ? config::Field() : highest(inputs, &config::LocalEtcd::version), diagnostics);
      context.release = plan.image.release;
    }
    layers.push_back(with_plain_flags(patched.layer, diagnostics));
    mounts.patched = patched.mount_paths;
    removed_variables = patched.removed_variables;
    const auto earlier_notices = diagnostics.notices.size();
    plan.manifest = manifest::Manifest(manifest::rebase_patches(plain, patched, build(diagnostics)), plan.machine);
    if (!patched.record.is_null()) keep_as_written(plan, patched.record, earlier_notices, diagnostics);
  }
  add_sans(plan.needs, inputs, plan.settings, context, diagnostics);
  if (is_pod) check_pod(plan, inputs, diagnostics);
  check_user_has_binary(inputs, diagnostics);
  backup::read_settings(inputs.clusters, diagnostics,
                        knows_all_layers(inputs, diagnostics) ? backup::Layers::complete : backup::Layers::partial);
  if (is_pod) check_api_server(inputs, plan.settings, diagnostics);
  return plan;
}

Plan draft(const Inputs& inputs, const host::Facts& facts) {
  Diagnostics ignored;
  return render(inputs, facts, ignored);
}

}  // namespace etcdboot::render
