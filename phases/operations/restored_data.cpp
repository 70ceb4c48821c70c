#include "phases/operations/restored_data.hpp"

#include <fmt/core.h>

#include "lib/etcd/log.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::phases {
namespace {

bool can_bump_revision(const flags::Version& tool) {
  return tool >= flags::Version{5, 10} || (tool.minor == 4 && tool.patch >= 27);
}

class RestoredData : public NewData {
 public:
  RestoredData(Executor& executor, SnapshotView snapshot, const render::Plan& plan, net::Urls peer_urls,
               std::function<void()> check_again)
      : executor_(executor),
        world_(executor.world),
        snapshot_(std::move(snapshot)),
        plan_(plan),
        peer_urls_(std::move(peer_urls)),
        data_(world_.files, plan.member()),
        check_again_(std::move(check_again)) {}

  SnapshotView stage() override {
    restore(true);
    if (!has_bumped_) {
      world_.events.warn(
          "this restore tool cannot bump the revision, so watchers may miss changes: restart the API servers, "
          "controllers and kubelets");
    }
    return snapshot_;
  }

  void check_again() override { check_again_(); }

  // A tool of the member's own minor comes first: from beside its binary, else from PATH, else from the image.
  void restore(bool bumps_revision) {
    wants_bump_ = bumps_revision;
    const auto version = plan_.image.release.value_or(flags::Version{5, 0});
    const auto& member = plan_.member();
    const bool has_image = !member.runs_host_binary();
    if (!has_image && on_host(version.minor, version.minor, path::join(path::parent(member.program()), ""))) return;
    if (on_host(version.minor, version.minor)) return;
    // Kubernetes' images up to 3.5 have no etcdutl, and CRI-O is slow to show that a program is missing.
    for (const auto* tool : {"etcdctl", "etcdutl"}) {
      const bool has_tool = std::string(tool) == "etcdutl" ? version.minor >= 5 : version.minor <= 5;
      if (has_image && has_tool && in_image(tool, version)) return;
    }
    if (on_host(4, std::max(version.minor, 5))) return;
    throw Error(has_image ? "etcd's restore tool is neither on this host nor in " + plan_.image.reference + ": " +
                                text::join(faults_, "; ")
                          : "etcd's restore tool is neither beside " + member.program() + " nor on PATH",
                fmt::format("put {} {} on PATH", version.minor >= 5 ? "etcdutl" : "etcdctl", version.series()));
  }

 private:
  Strings command(const std::string& tool, const flags::Version& version, const std::string& file,
                  const std::string& folder) {
    const auto& member = plan_.member();
    // With the default token the cluster would have its old id, and old members would take it for theirs.
    Strings words{tool,
                  "snapshot",
                  "restore",
                  file,
                  "--data-dir=" + folder,
                  "--name=" + member.name(),
                  "--initial-cluster=" + flags::peers_to_string({{member.name(), peer_urls_}}),
                  "--initial-advertise-peer-urls=" + text::join(net::to_strings(peer_urls_), ","),
                  "--initial-cluster-token=restored-" + pki::random_hex(16)};
    if (snapshot_.file.digest.empty()) words.emplace_back("--skip-hash-check");
    has_bumped_ = wants_bump_ && can_bump_revision(version);
    if (has_bumped_) append(words, {"--bump-revision=1000000000", "--mark-compacted"});
    return words;
  }

  bool on_host(int oldest_minor, int newest_minor, const std::string& folder = "") {
    const Strings variables{"ETCDCTL_API=3"};
    for (const auto& tool : {folder + "etcdutl", folder + "etcdctl"}) {
      const auto told = world_.system.run_program({tool, "version"}, variables);
      const auto version =
          told ? flags::Version::parse(text::trim(text::cut(told->output, "version:").after)) : std::nullopt;
      if (!version || version->minor < oldest_minor || version->minor > newest_minor ||
          (tool.ends_with("etcdctl") && version->minor > 5))
        continue;
      world_.events.step(fmt::format("restoring with this host's {} {}", tool, version->str()));
      const auto finished =
          world_.system
              .run_program(command(tool, *version, snapshot_.path, world_.files.real(data_.staging_dir())), variables)
              .value_or(host::Finished{127, ""});
      if (finished.status != 0)
        throw Error(
            fmt::format("{} failed with status {}: {}", tool, finished.status, etcd::last_line(finished.output)));
      return true;
    }
    return false;
  }

  bool in_image(const char* tool, const flags::Version& version) {
    world_.events.step(fmt::format("restoring with {} from {}", tool, plan_.image.reference));
    const std::string file = "/etcdboot/snapshot.db";
    const std::string folder = "/etcdboot/data";
    const auto staging = folder + data_.staging_dir().substr(data_.directory().size());
    const auto ended = world_.supervisor.run_tool(
        plan_.member(), command(tool, version, file, staging),
        {{"data", data_.directory(), folder, "Directory"}, {"snapshot", snapshot_.path, file, "File", true}},
        [&] { return world_.files.size_of_tree(data_.staging_dir()); }, executor_.timeout());
    if (!ended) return false;
    if (ended->status == 0) return true;
    faults_.push_back(fmt::format("{}: {}", tool, ended->cause));
    if (!text::has(ended->cause, "not found"))
      throw Error(fmt::format("{} failed with status {}: {}", tool, ended->status, ended->cause));
    return false;
  }

  Executor& executor_;
  const World& world_;
  SnapshotView snapshot_;
  const render::Plan& plan_;
  net::Urls peer_urls_;
  node::Data data_;
  std::function<void()> check_again_;
  Strings faults_;
  bool wants_bump_ = true;
  bool has_bumped_ = false;
};

}  // namespace

std::unique_ptr<NewData> restored_data(Executor& executor, const SnapshotView& snapshot, const RefoundPlan& plan,
                                       std::function<void()> check_again) {
  return std::make_unique<RestoredData>(executor, snapshot, plan.rendered, plan.peer_urls, std::move(check_again));
}

void stage_as_it_is(Executor& executor, const SnapshotView& snapshot, const render::Plan& plan) {
  RestoredData(executor, snapshot, plan, plan.member().peer_urls(), {}).restore(false);
}

}  // namespace etcdboot::phases
