#include "phases/snapshot/restore_tool.hpp"

#include <fmt/core.h>

#include "lib/etcd/log.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::phases {
namespace {

bool can_bump_revision(const flags::Version& tool) {
  return tool >= flags::Version{5, 10} || (tool.minor == 4 && tool.patch >= 27);
}

constexpr const char* use_v3 = "ETCDCTL_API=3";

struct HostTool {
  std::string program;
  flags::Version version;
};

flags::Version release_of(const render::Plan& plan) { return plan.image.release.value_or(flags::Version{5, 0}); }

std::optional<HostTool> find_tool(const World& world, int oldest_minor, int newest_minor,
                                  const std::string& folder = "") {
  for (const auto& tool : {folder + "etcdutl", folder + "etcdctl"}) {
    const auto told = world.system.run_program({tool, "version"}, {use_v3});
    const auto version =
        told ? flags::Version::parse(text::trim(text::cut(told->output, "version:").after)) : std::nullopt;
    if (version && version->minor >= oldest_minor && version->minor <= newest_minor &&
        (!tool.ends_with("etcdctl") || version->minor <= 5))
      return HostTool{tool, *version};
  }
  return std::nullopt;
}

// Looks for the tool beside the member's binary, or else in PATH.
std::optional<HostTool> tool_of_own_minor(const World& world, const render::Plan& plan) {
  const auto minor = release_of(plan).minor;
  const auto& member = plan.member();
  const auto beside = member.runs_host_binary()
                          ? find_tool(world, minor, minor, path::join(path::parent(member.program()), ""))
                          : std::nullopt;
  return beside ? beside : find_tool(world, minor, minor);
}

std::optional<HostTool> tool_of_other_minor(const World& world, const render::Plan& plan) {
  return find_tool(world, 4, std::max(release_of(plan).minor, 5));
}

Finding no_tool(const render::Plan& plan, const Strings& faults) {
  const auto& member = plan.member();
  const auto version = release_of(plan);
  return {ProblemId::restore_tool, "etcdutl",
          member.runs_host_binary() ? "etcd's restore tool is neither beside " + member.program() + " nor on PATH"
                                    : "etcd's restore tool is neither on this host nor in " + plan.image.reference +
                                          ": " + text::join(faults, "; "),
          fmt::format("put {} {} on PATH", version.minor >= 5 ? "etcdutl" : "etcdctl", version.series())};
}

class RestoreTool {
 public:
  RestoreTool(const Executor& executor, const SnapshotView& snapshot, const render::Plan& plan, net::Urls peer_urls,
              Revision revision)
      : executor_(executor),
        world_(executor.world),
        snapshot_(snapshot),
        plan_(plan),
        peer_urls_(std::move(peer_urls)),
        data_(world_.files, plan.member()),
        revision_(revision) {}

  bool has_bumped() const { return has_bumped_; }

  // A tool of the member's own minor comes first: from the host, else from the image.
  void run() {
    if (const auto tool = tool_of_own_minor(world_, plan_)) return on_host(*tool);
    const auto version = release_of(plan_);
    const bool has_image = !plan_.member().runs_host_binary();
    // Kubernetes' images up to 3.5 have no etcdutl, and CRI-O is slow to show that a program is missing.
    for (const auto* tool : {"etcdctl", "etcdutl"}) {
      const bool has_tool = std::string(tool) == "etcdutl" ? version.minor >= 5 : version.minor <= 5;
      if (has_image && has_tool && in_image(tool, version)) return;
    }
    if (const auto tool = tool_of_other_minor(world_, plan_)) return on_host(*tool);
    const auto missing = no_tool(plan_, faults_);
    throw Error(Exit::failed, missing.id, missing.message, missing.fix);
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
                  "--initial-advertise-peer-urls=" + net::comma_list(peer_urls_),
                  "--initial-cluster-token=restored-" + pki::random_hex(16)};
    // One that was unpacked has been checked, in a folder where nobody else can change it.
    if (snapshot_.file.digest.empty() || snapshot_.origin != snapshot_.path) words.emplace_back("--skip-hash-check");
    has_bumped_ = revision_ == Revision::bump && can_bump_revision(version);
    if (has_bumped_) append(words, {"--bump-revision=1000000000", "--mark-compacted"});
    return words;
  }

  void on_host(const HostTool& tool) {
    world_.events.step(fmt::format("restoring with this host's {} {}", tool.program, tool.version.str()));
    const auto words = command(tool.program, tool.version, snapshot_.path, world_.files.real(data_.staging_dir()));
    const auto finished = world_.system.run_program(words, {use_v3}).value_or(host::Finished{127, ""});
    if (finished.status != 0)
      throw Error(
          fmt::format("{} failed with status {}: {}", tool.program, finished.status, etcd::last_line(finished.output)));
  }

  bool in_image(const char* tool, const flags::Version& version) {
    world_.events.step(fmt::format("restoring with {} from {}", tool, plan_.image.reference));
    const std::string file = "/etcdboot/snapshot.db";
    const std::string folder = "/etcdboot/data";
    const auto staging = folder + data_.staging_dir().substr(data_.directory().size());
    const auto ended = world_.image_tools.run(
        plan_.member(), command(tool, version, file, staging),
        {{"data", data_.directory(), folder, "Directory"}, {"snapshot", snapshot_.path, file, "File", true}},
        [&] { return world_.files.size_of_tree(data_.staging_dir()); }, executor_.timeout());
    if (!ended) return false;
    if (ended->status == 0) return true;
    faults_.push_back(fmt::format("{}: {}", tool, ended->cause));
    if (!ended->is_missing) throw Error(fmt::format("{} failed with status {}: {}", tool, ended->status, ended->cause));
    return false;
  }

  const Executor& executor_;
  const World& world_;
  const SnapshotView& snapshot_;
  const render::Plan& plan_;
  net::Urls peer_urls_;
  node::Data data_;
  Revision revision_;
  Strings faults_;
  bool has_bumped_ = false;
};

}  // namespace

Findings check_restore_tool(const World& world, const render::Plan& plan) {
  const bool may_have_one =
      !plan.member().runs_host_binary() || tool_of_own_minor(world, plan) || tool_of_other_minor(world, plan);
  return may_have_one ? Findings() : Findings{no_tool(plan, {})};
}

void stage_snapshot(const Executor& executor, const SnapshotView& snapshot, const render::Plan& plan,
                    net::Urls peer_urls, Revision revision) {
  RestoreTool tool(executor, snapshot, plan, std::move(peer_urls), revision);
  tool.run();
  if (revision != Revision::bump || tool.has_bumped()) return;
  executor.world.events.warn(
      "this restore tool cannot bump the revision, so watchers may miss changes: restart the API servers, "
      "controllers and kubelets");
}

}  // namespace etcdboot::phases
