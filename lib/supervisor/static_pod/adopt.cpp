#include "lib/supervisor/static_pod/adopt.hpp"

#include "lib/config/write.hpp"
#include "lib/doc/yaml.hpp"
#include "lib/flags/table.hpp"
#include "lib/manifest/strategic.hpp"
#include "lib/render/render.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::supervisor {
namespace {

using doc::Value;
using manifest::Manifest;

Manifest render_quietly(const render::Inputs& inputs, const host::Facts& facts) {
  Diagnostics ignored;
  return render::render(inputs, facts, ignored).manifest;
}

// Older kubeadm does not set these, and nobody removed them.
bool is_newer_default(const std::string& flag) {
  return contains(Strings{"watch-progress-notify-interval", "gate:InitialCorruptCheck", "listen-metrics-urls"},
                  flags::canonical(flag));
}

void adopt_flag(const std::string& name, const Manifest& installed, const Manifest& plain, config::LocalEtcd& etcd,
                Strings& summary) {
  const auto* theirs = installed.settings().find(name);
  const auto* ours = plain.settings().find(name);
  if (flags::is_founding(name) || name == "discovery-srv" || name == "force-new-cluster" ||
      (theirs == nullptr && (ours == nullptr || is_newer_default(name))))
    return;
  if (theirs != nullptr && ours != nullptr && theirs->value == ours->value && theirs->variable == ours->variable)
    return;
  const auto typed = theirs != nullptr ? theirs->value : "";
  summary.push_back(theirs != nullptr ? flags::show(name, typed) : "no " + name);
  // With the placeholder, a URL follows the node to a new address.
  auto value = typed;
  for (const auto& url : plain.settings().urls("listen-peer-urls")) {
    if (url.ip() && url.ip()->is_routable())
      value = text::replace_all(value, "://" + url.ip()->url_host() + ":", "://{node.ip}:");
  }
  if (theirs != nullptr && theirs->variable) {
    etcd.envs.push_back({flags::variable_of(name), value, {}, theirs->value_from});
  } else {
    etcd.args.push_back({name, value, {}});
  }
}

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

// All of a pod that the config does not render.
Value remainder_of(const Manifest& manifest) {
  auto pod = manifest.pod();
  pod.erase("status");
  pod.slot("metadata").slot("annotations").erase(manifest::client_url_annotation);
  pod.slot("metadata").slot("annotations").erase("scheduler.alpha.kubernetes.io/critical-pod");
  pod.slot("spec").erase("priorityClassName");
  auto& container = *manifest::find_container(pod);
  for (const auto* key : {"command", "args", "env", "image", "ports"}) container.erase(key);
  for (const auto* probe : {"livenessProbe", "readinessProbe", "startupProbe"}) {
    for (const auto* handler : {"httpGet", "exec"}) container.slot(probe).erase(handler);
  }
  return pod;
}

}  // namespace

Adopted adopt_manifest(const Manifest& installed, render::Inputs inputs, const host::Facts& facts) {
  Adopted adopted;
  auto& summary = adopted.summary;
  config::Cluster cluster;
  if (installed.certificates_dir() != render_quietly(inputs, facts).certificates_dir())
    cluster.certificates_dir.value = installed.certificates_dir();
  inputs.clusters.push_back(cluster);
  auto& etcd = inputs.nodes.emplace_back().etcd;
  adopt_image(installed, render_quietly(inputs, facts), etcd, summary);

  // The listen flags come first, since defaults follow them.
  for (const auto& name : flags::listen_flags())
    adopt_flag(name, installed, render_quietly(inputs, facts), etcd, summary);
  const auto plain = render_quietly(inputs, facts);
  Strings names;
  for (const auto* manifest : {&installed, &plain}) {
    for (const auto& flag : manifest->settings().flags) add_once(names, flag.first);
  }
  for (const auto& name : names) {
    if (!contains(flags::listen_flags(), name)) adopt_flag(name, installed, plain, etcd, summary);
    const bool is_known = flags::exists(name, flags::Version::parse(render::split_reference(installed.image()).tag));
    adopted.layer.allow_unknown_flags =
        adopted.layer.allow_unknown_flags || (!is_known && installed.settings().has(name));
  }
  for (const auto& [name, env] : installed.settings().variables) {
    const auto ours = plain.settings().variables.find(name);
    if (ours != plain.settings().variables.end() && ours->second.value == env.value) continue;
    etcd.envs.push_back(env);
    summary.push_back("the variable " + name);
  }
  adopt_volumes(installed, render_quietly(inputs, facts), etcd, summary);

  config::Documents documents{{}, {inputs.nodes.back()}};
  if (!config::is_blank(cluster)) documents.clusters.push_back(cluster);
  if (!summary.empty() || !documents.clusters.empty())
    adopted.layer.sources.push_back({node::adopted_source, config::to_yaml(documents)});
  const auto rest = manifest::strategic_diff(remainder_of(render_quietly(inputs, facts)), remainder_of(installed),
                                             manifest::Deletions::left_out);
  if (!rest.entries().empty()) {
    adopted.layer.patches.push_back({"etcd-adopted.yaml", doc::to_yaml(rest)});
    summary.emplace_back("the rest of the pod as the patch etcd-adopted.yaml");
  }
  return adopted;
}

}  // namespace etcdboot::supervisor
