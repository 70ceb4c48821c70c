#include "lib/manifest/mounts.hpp"

#include <fmt/core.h>

#include <set>

#include "lib/member/spec.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::manifest {
namespace {

using config::Volume;

// A volume on one of these would hide etcd itself, or what the runtime puts there.
bool hides_image(const std::string& folder) {
  static const Strings vital{"/",        "/bin",     "/lib",       "/lib64",         "/usr",
                             "/usr/bin", "/usr/lib", "/usr/local", "/usr/local/bin", "/dev"};
  return contains(vital, folder) || path::within(folder, "/proc") || path::within(folder, "/sys");
}

bool check_volume(const Volume& volume, Diagnostics& diagnostics) {
  static const Strings types{"DirectoryOrCreate", "Directory",  "FileOrCreate", "File", "Socket",
                             "CharDevice",        "BlockDevice"};
  const auto before = diagnostics.problems.size();
  const auto refuse = [&](const std::string& what, const std::string& fix) {
    diagnostics.refuse(volume.origin, "the volume " + text::quote(volume.name) + " " + what, fix);
  };
  const auto& name = volume.name;
  if (name.size() > 63 || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos ||
      name.starts_with('-') || name.ends_with('-')) {
    refuse("has a name that the kubelet refuses", "use up to 63 lower-case letters, digits and inner dashes");
  }
  if (!volume.host_path.starts_with('/'))
    refuse("has the hostPath " + text::quote(volume.host_path), "give an absolute path");
  if (!volume.mount_path.starts_with('/') || volume.mount_path == "/" || text::has(volume.mount_path, ":")) {
    refuse("has the mountPath " + text::quote(volume.mount_path), "give an absolute path below /, with no colon");
  }
  if (!volume.path_type.empty() && !contains(types, volume.path_type)) {
    refuse("has the pathType " + text::quote(volume.path_type), "write one of " + text::join(types, ", "));
  }
  return before == diagnostics.problems.size();
}

std::vector<Volume> merge_extra(const std::vector<Volume>& layers, Diagnostics& diagnostics) {
  std::vector<Volume> volumes;
  std::set<std::string> names;
  std::set<std::string> places;
  for (auto each = layers.rbegin(); each != layers.rend(); ++each) {
    auto volume = *each;
    if (volume.mount_path.empty()) volume.mount_path = volume.host_path;
    for (auto* place : {&volume.host_path, &volume.mount_path}) *place = place->empty() ? "" : path::clean(*place);
    if (!names.insert(volume.name).second || !check_volume(volume, diagnostics)) continue;
    if (!places.insert(volume.mount_path).second) {
      diagnostics.refuse(volume.origin, "two volumes are mounted on " + text::quote(volume.mount_path),
                         "keep one, or give both one name");
    }
    volumes.push_back(std::move(volume));
  }
  std::reverse(volumes.begin(), volumes.end());
  return volumes;
}

enum class FileUse { read, write };

class Mounter {
 public:
  Mounter(const flags::Settings& settings, const MountInputs& inputs, Diagnostics& diagnostics)
      : settings_(settings),
        inputs_(inputs),
        diagnostics_(diagnostics),
        extra_(merge_extra(inputs.extra, diagnostics)) {}

  void mount_data() {
    if (!settings_.has("data-dir"))
      refuse("data-dir", "is removed, so the data would vanish with the container", "name a folder");
    const auto folder = checked_path("data-dir", settings_.get("data-dir"));
    if (hides_image(folder) || folder == "/etc")
      return refuse("data-dir", "is a system folder", "give etcd a folder of its own");
    if (!folder.empty()) mount("data-dir", {"etcd-data", folder, folder, "DirectoryOrCreate"}, folder);
  }

  void mount_certificates() {
    const auto folder = path::join(inputs_.certificates_dir, "etcd");
    if (!is_provided(folder)) add({"etcd-certs", folder, folder, "DirectoryOrCreate"});
  }

  void mount_wal() {
    const auto wal = checked_path("wal-dir", settings_.get("wal-dir"));
    if (wal.empty()) return;
    const auto parent = path::parent(wal);
    const auto data = path::clean(settings_.get("data-dir"));
    const auto is_here = [&](const Volume& volume) { return volume.mount_path == wal; };
    const auto fix = "name a folder inside it, such as " + path::join(wal, "wal");
    if (path::within(data, wal) || wal == data + "/member" || wal == data + "/member/snap") {
      refuse("wal-dir", "holds the data directory, and etcd replaces that folder whole",
             "give the WAL a folder of its own");
    } else if (hides_image(parent)) {
      refuse("wal-dir",
             "lies directly under " + parent + ", which cannot be mounted, and etcd panics if wal-dir itself is", fix);
    } else if (contains(inputs_.host_mounts, wal) || contains(inputs_.patched, wal) ||
               first_where(extra_, is_here) != nullptr || first_where(own_, is_here) != nullptr) {
      refuse("wal-dir", "is a mount point, and etcd panics when it renames a folder onto one", fix);
    } else {
      mount("wal-dir", {"etcd-wal", parent, parent, "DirectoryOrCreate"}, wal);
    }
  }

  void mount_file(const std::string& flag, const std::string& value, FileUse use) {
    const bool written = use == FileUse::write;
    const auto file = checked_path(flag, value);
    if (file.empty()) return;
    const bool alone = hides_image(path::parent(file));
    const auto place = alone ? file : path::parent(file);
    const auto* type = !alone ? "DirectoryOrCreate" : written ? "FileOrCreate" : "File";
    mount(flag, {"etcd-" + flag, place, place, type, !written}, file);
  }

  // etcd makes the socket, and not its folder.
  void mount_socket(const std::string& flag, const std::string& socket) {
    const auto folder = path::parent(checked_path(flag, socket));
    if (!hides_image(folder)) return mount(flag, {"etcd-socket", folder, folder, "DirectoryOrCreate"}, socket);
    refuse(flag, "has a socket directly under " + folder + ", which cannot be mounted",
           "give it a folder of its own, as in unix:///run/etcd/client.sock");
  }

  void require_journal(const std::string& flag) {
    const std::string socket = "/run/systemd/journal/socket";
    const auto covers = [&](const std::string& place) { return path::within(socket, place); };
    if (nearest(extra_, socket) != nullptr || first_where(inputs_.patched, covers) != nullptr) return;
    diagnostics_.refuse_by_rule(
        ProblemId::rule_v8, settings_.origin_of({flag}),
        flag + "=systemd/journal makes etcd exit, as a pod has no journal",
        "remove it, and the kubelet keeps the log; or add an extraVolume with the hostPath /run/systemd/journal");
  }

  std::vector<Volume> finish() {
    append(own_, extra_);
    return std::move(own_);
  }

 private:
  void refuse(const std::string& flag, const std::string& what, const std::string& fix) {
    const auto* setting = settings_.find(flag);
    diagnostics_.refuse_by_rule(ProblemId::rule_mount, settings_.origin_of({flag}),
                                fmt::format("{} {}", setting != nullptr ? setting->shown() : flag, what), fix);
  }

  std::string checked_path(const std::string& flag, const std::string& value) {
    const auto* setting = settings_.find(flag);
    if (setting != nullptr && setting->opaque) {
      refuse(flag, "is known only to the kubelet, so it cannot be mounted", "write the path itself");
    } else if (!value.empty() && (!value.starts_with('/') || text::has(value, ":"))) {
      refuse(flag, "is not a path that can be mounted from the host", "give an absolute path with no colon");
    } else if (!value.empty()) {
      return path::clean(value);
    }
    return "";
  }

  const Volume* nearest(const std::vector<Volume>& volumes, const std::string& place) const {
    const Volume* best = nullptr;
    for (const auto& volume : volumes) {
      if (path::within(place, volume.mount_path) &&
          (best == nullptr || volume.mount_path.size() > best->mount_path.size()))
        best = &volume;
    }
    return best;
  }

  bool is_provided(const std::string& place) const {
    const auto* extra = nearest(extra_, place);
    return (extra != nullptr && extra->mount_path == place) || contains(inputs_.patched, place);
  }

  void mount(const std::string& flag, Volume volume, const std::string& needed) {
    const auto covers = [&](const std::string& place) { return path::within(needed, place); };
    if (const auto* extra = nearest(extra_, needed)) {
      if (volume.read_only || !extra->read_only) return;
      if (extra->mount_path == volume.mount_path || extra->mount_path != extra->host_path) {
        return refuse(flag, "lies in the read-only volume " + extra->name, "remove its readOnly");
      }
    }
    if (nearest(own_, needed) == nullptr && first_where(inputs_.patched, covers) == nullptr) add(std::move(volume));
  }

  void add(Volume volume) {
    const auto is_named = [&](const Volume& other) { return other.name == volume.name; };
    if (first_where(own_, [&](const Volume& other) { return other.mount_path == volume.mount_path; }) != nullptr)
      return;
    const auto stem = volume.name;
    for (int count = 2; first_where(own_, is_named) != nullptr || first_where(extra_, is_named) != nullptr; ++count) {
      volume.name = fmt::format("{}-{}", stem, count);
    }
    own_.push_back(std::move(volume));
  }

  const flags::Settings& settings_;
  const MountInputs& inputs_;
  Diagnostics& diagnostics_;
  std::vector<Volume> extra_;
  std::vector<Volume> own_;
};

}  // namespace

std::vector<Volume> volumes_for(const flags::Settings& settings, const MountInputs& inputs, Diagnostics& diagnostics) {
  Mounter mounter(settings, inputs, diagnostics);
  // Writable volumes come first, so that no read-only volume covers their paths.
  mounter.mount_data();
  mounter.mount_certificates();
  mounter.mount_wal();
  static const Strings streams{"default",     "stderr",      "stdout",   "systemd/journal",
                               "/dev/stderr", "/dev/stdout", "/dev/null"};
  for (const auto* flag : {"log-outputs", "log-output"}) {
    for (const auto& output : text::list_items(settings.get(flag))) {
      if (output == "systemd/journal") mounter.require_journal(flag);
      if (!contains(streams, output)) mounter.mount_file(flag, output, FileUse::write);
    }
  }
  for (const auto* flag : {"listen-client-urls", "listen-client-http-urls"}) {
    for (const auto& url : settings.urls(flag)) {
      if (url.is_socket_path()) mounter.mount_socket(flag, url.host);
    }
  }
  for (const auto& flag : member::file_flags()) mounter.mount_file(flag, settings.get(flag), FileUse::read);
  for (const auto& option : text::list_items(settings.get("auth-token"))) {
    const auto pair = text::cut(option, "=");
    if (pair.before == "pub-key" || pair.before == "priv-key")
      mounter.mount_file("auth-token", pair.after, FileUse::read);
  }
  return mounter.finish();
}

}  // namespace etcdboot::manifest
