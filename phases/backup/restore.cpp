#include <fmt/core.h>

#include "lib/cluster/stored_config.hpp"
#include "lib/config/read.hpp"
#include "lib/config/write.hpp"
#include "lib/etcd/peer.hpp"
#include "lib/flags/flatten.hpp"
#include "lib/host/process.hpp"
#include "lib/node/log.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/render/needs.hpp"
#include "phases/backup/snapshot.hpp"
#include "phases/backup/swap.hpp"
#include "phases/common/checks.hpp"
#include "phases/common/layer.hpp"

namespace etcdboot::phases {
namespace {

bool can_bump_revision(const flags::Version& tool) {
  return tool >= flags::Version{5, 10} || (tool.minor == 4 && tool.patch >= 27);
}

// Runs etcd's own restore into the staging folder.
class Restorer {
 public:
  Restorer(Run& run, const Inspected& snapshot, const render::Plan& plan)
      : run_(run), snapshot_(snapshot), plan_(plan), data_(run.files, plan.manifest) {}

  /// A tool of the member's own minor comes first: from the host, else from the image. Returns whether the revision
  /// was bumped.
  bool restore() {
    const auto version = plan_.image.release.value_or(flags::Version{5, 0});
    if (on_host(version.minor, version.minor)) return has_bumped_;
    for (const auto* tool : {"etcdutl", "etcdctl"}) {
      const bool has_tool = std::string(tool) == "etcdutl" ? version.minor >= 5 : version.minor <= 5;
      if (has_tool && in_image(tool, version)) return has_bumped_;
    }
    if (on_host(4, std::max(version.minor, 5))) return has_bumped_;
    throw Error("etcd's restore tool is neither on this host nor in " + plan_.image.reference + ": " +
                    text::join(faults_, "; "),
                fmt::format("put {} {} on PATH", version.minor >= 5 ? "etcdutl" : "etcdctl", version.series()));
  }

 private:
  Strings command(const char* tool, const flags::Version& version, const std::string& file, const std::string& folder) {
    const auto& manifest = plan_.manifest;
    // With the default token the cluster would have its old id, and old members would take it for theirs.
    Strings words{tool,
                  "snapshot",
                  "restore",
                  file,
                  "--data-dir=" + folder,
                  "--name=" + manifest.name(),
                  "--initial-cluster=" + flags::peers_to_string({{manifest.name(), manifest.peer_urls()}}),
                  "--initial-advertise-peer-urls=" + text::join(net::to_strings(manifest.peer_urls()), ","),
                  "--initial-cluster-token=restored-" + pki::random_hex(16)};
    if (snapshot_.file.digest.empty()) words.emplace_back("--skip-hash-check");
    has_bumped_ = can_bump_revision(version);
    if (has_bumped_) append(words, {"--bump-revision=1000000000", "--mark-compacted"});
    return words;
  }

  bool on_host(int oldest_minor, int newest_minor) {
    const Strings variables{"ETCDCTL_API=3"};
    for (const auto* tool : {"etcdutl", "etcdctl"}) {
      const auto told = host::run_program({tool, "version"}, variables);
      const auto version =
          told ? flags::Version::parse(text::trim(text::cut(told->output, "version:").after)) : std::nullopt;
      if (!version || version->minor < oldest_minor || version->minor > newest_minor ||
          (std::string(tool) == "etcdctl" && version->minor > 5))
        continue;
      run_.say(fmt::format("restoring with this host's {} {}", tool, version->str()));
      const auto finished =
          host::run_program(command(tool, *version, snapshot_.path, run_.files.real(data_.staging_dir())), variables)
              .value_or(host::Finished{127, ""});
      if (finished.status != 0)
        throw Error(
            fmt::format("{} failed with status {}: {}", tool, finished.status, node::last_line(finished.output)));
      return true;
    }
    return false;
  }

  bool in_image(const char* tool, const flags::Version& version) {
    if (!node::StaticPod(run_.files).has_runtime()) return false;
    run_.say(fmt::format("restoring with {} from {}", tool, plan_.image.reference));
    const std::string file = "/etcdboot/snapshot.db";
    const std::string folder = "/etcdboot/data";
    const auto staging = folder + data_.staging_dir().substr(data_.directory().size());
    const auto ended = run_in_image(
        run_, plan_.image.reference, command(tool, version, file, staging),
        {{"data", data_.directory(), folder, "Directory"}, {"snapshot", snapshot_.path, file, "File", true}},
        [&] { return run_.files.size_of_tree(data_.staging_dir()); });
    if (ended.status == 0) return true;
    faults_.push_back(fmt::format("{}: {}", tool, ended.cause));
    if (!text::has(ended.cause, "not found"))
      throw Error(fmt::format("{} failed with status {}: {}", tool, ended.status, ended.cause));
    return false;
  }

  Run& run_;
  const Inspected& snapshot_;
  const render::Plan& plan_;
  node::Data data_;
  Strings faults_;
  bool has_bumped_ = false;
};

// The snapshot's config is the one that fits its data. If it has none that the CA here vouches for, this node's copy
// and the given ClusterConfiguration become the cluster's.
void choose_stored_config(const Run& run, const Inspected& snapshot, const Given& given, Local& local) {
  try {
    if (!snapshot.contents.value.empty()) {
      local.state.stored_config =
          cluster::verify_config(snapshot.contents.value, local.certificates[pki::Role::ca].certificate);
      return;
    }
  } catch (const Error& error) {
    run.warn(std::string("the snapshot's config is not used: ") + error.what());
  }
  auto clusters = config::read_saved(local.state.stored_config, stored_source).clusters;
  append(clusters, given.inputs().clusters);
  if (!local.state.stored_config.empty() || given.has_cluster_file() || !snapshot.contents.value.empty()) {
    local.state.stored_config = config::to_yaml({{flags::without_founding_flags(flags::flatten(clusters))}, {}});
  }
}

// With no image named, a restore must not upgrade the data unasked.
void fit_version(Run& run, const flags::Release& written_by, render::Inputs& inputs) {
  Diagnostics ignored;
  const auto release = render::choose_image(inputs, ignored).release;
  if (!written_by || !release || release->minor == written_by->minor || !inputs.running_image.empty()) return;
  if (render::highest(inputs, &config::LocalEtcd::image_tag)) return;
  inputs.running_version = flags::Version::parse(render::newest_tag(written_by->minor));
  run.note("the snapshot is from etcd " + written_by->series() +
           ", so that minor is run; etcd.local.imageTag chooses the release");
}

void check_version(Checks& checks, const flags::Release& written_by, const flags::Release& release) {
  if (!written_by || !release || release->minor == written_by->minor || release->minor == written_by->minor + 1) return;
  checks.fail(
      "VersionSkew",
      fmt::format("the snapshot is from etcd {}, which etcd {} cannot run", written_by->series(), release->str()),
      "set etcd.local.imageTag to a release of " + written_by->series());
}

// Returns the old members on other hosts.
Strings check_old_members(Checks& checks, const Local& local, const Inspected& snapshot, const Refounding& refounding) {
  auto& run = checks.run;
  const auto& manifest = refounding.plan.manifest;
  auto members = snapshot.members;
  if (local.manifest)
    append(members, etcd::read_stored_members(run.files.real(node::Data(run.files, *local.manifest).database())));
  for (const auto& url : local.state.peer_urls) members.push_back({0, "", {url}});
  Strings former;
  net::Urls urls;
  for (const auto& member : members) {
    if (shares_peer_url(member, manifest) || (local.manifest && shares_peer_url(member, *local.manifest))) continue;
    if (!member.peer_urls.empty() && !contains(urls, member.peer_urls.front())) add_once(former, member.whereabouts());
    for (const auto& url : member.peer_urls) add_once(urls, url);
  }
  for (const auto& answer : etcd::ask_peers(urls, peer_tls(run, refounding.certificates.bundle, manifest))) {
    if (!answer.fault.empty() && !answer.is_refusal) continue;
    checks.fail(
        "OldMembers",
        "an old member still answers at " + answer.url.str() + ", and a restore would make a second cluster beside it",
        "run `etcdboot reset --local` there first; if that cluster only lacks quorum, `etcdboot recover` loses less");
  }
  std::sort(former.begin(), former.end());
  return former;
}

}  // namespace

Report restore_snapshot(Run& run) {
  const auto journal = run.options.dry_run ? std::nullopt : run.begin_changes();
  const auto snapshot = inspect_snapshot(run);
  const auto inputs = snapshot.path + " " + snapshot.file.digest;
  if (const auto status = resume_refounding(run, journal, inputs)) return refounding_report(run, *status, {});
  auto local = inspect_node(run);
  const auto given = read_given_for_member(run, local);
  Diagnostics ignored;
  if (!local.manifest) local = inspect_node(run, render::read_needs(given.inputs(), ignored).directory);
  if (!run.options.invite.empty())
    local.certificates = take_over(local.certificates, read_invite(run).certificates, local.certificates_dir);
  choose_stored_config(run, snapshot, given, local);
  adopt_if_unknown(run, local);
  auto recalled = recall(run, local, given, nullptr, LostAddress::detect_anew);
  const auto written_by = flags::Version::parse(snapshot.contents.cluster_version);
  fit_version(run, written_by, recalled.inputs);
  const auto refounding = plan_refounding(run, local, std::move(recalled), given.diagnostics, snapshot.file.size);
  if (run.options.dry_run) return {refounding.plan.manifest.pod()};

  Checks checks(run);
  check_version(checks, written_by, refounding.plan.image.release);
  const auto former = check_old_members(checks, local, snapshot, refounding);
  checks.raise();
  if (local.installed && node::Data(run.files, *local.installed).process() != 0) {
    run.ask(fmt::format("An old member still runs here. Set its data aside, and go back to the snapshot's revision {}?",
                        snapshot.contents.revision));
  }
  if (refounding.certificates.issued.contains(pki::Role::ca))
    run.warn("this host has no etcd CA, so a new one is made; every client needs a new certificate");
  bool has_bumped = false;
  const auto status = refound(run, local, refounding, inputs,
                              [&](Pod& /*pod*/) { has_bumped = Restorer(run, snapshot, refounding.plan).restore(); });
  run.say(fmt::format("restored {} keys into a new cluster with this node as its one member", snapshot.contents.keys));
  if (!has_bumped)
    run.warn(
        "this restore tool cannot bump the revision, so watchers may miss changes: restart the API servers, "
        "controllers and kubelets");
  return refounding_report(run, status, former);
}

}  // namespace etcdboot::phases
