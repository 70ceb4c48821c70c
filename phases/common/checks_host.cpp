#include <fmt/core.h>

#include "lib/diag/interrupt.hpp"
#include "lib/doc/yaml.hpp"
#include "lib/kube/kubelet.hpp"
#include "lib/manifest/mounts.hpp"
#include "lib/node/data.hpp"
#include "lib/pki/store.hpp"
#include "lib/text/path.hpp"
#include "phases/common/checks.hpp"

namespace etcdboot::phases {
namespace {

bool is_etcd_pod(const host::Files& files, const std::string& path) {
  try {
    const auto documents = doc::read_yaml(files.read(path).value_or(""), path);
    const auto& metadata = documents.empty() ? doc::Value() : documents.front()["metadata"];
    return metadata["name"].str() == "etcd" || metadata["labels"]["component"].str() == "etcd";
  } catch (const Error&) {
    return false;  // The kubelet cannot read it either.
  }
}

}  // namespace

void Checks::fail(const std::string& name, const std::string& what, const std::string& fix) {
  const auto text = fmt::format("[{}] {}", name, what);
  if (run.ignores(name)) return run.warn(text);
  if (first_where(problems_, [&](const Problem& problem) { return problem.what == text; }) == nullptr)
    problems_.push_back({{}, text, fix});
}

void Checks::raise() const {
  check_interrupt();
  if (!problems_.empty()) throw Error(Exit::preflight, problems_);
}

void check_kubelet(Checks& checks) {
  const auto& files = checks.run.files;
  auto kubelet = kube::Kubelet::inspect(files);
  // kubeadm may have restarted it a moment ago.
  if (!poll_until(
          kubelet.has_process ? 10s : 1s, [&] { return kubelet.fault().empty(); }, 100ms)) {
    return checks.fail("Service-Kubelet",
                       "the kubelet is not running, so nothing would start or stop etcd: " + kubelet.fault(),
                       fmt::format("start it, with staticPodPath: {}", manifest::folder));
  }
  if (!kubelet.static_pod_path.empty() && !path::within(manifest::file, path::clean(kubelet.static_pod_path))) {
    checks.fail("Service-Kubelet", "the kubelet reads its static pods from " + kubelet.static_pod_path,
                fmt::format("set its staticPodPath to {}", manifest::folder));
  }
}

void check_manifests_folder(Checks& checks) {
  const auto& files = checks.run.files;
  for (const auto& name : files.list(manifest::folder)) {
    const auto path = path::join(manifest::folder, name);
    if (path == manifest::file || name.starts_with('.') || !is_etcd_pod(files, path)) continue;
    checks.fail("DuplicateManifest",
                path + " is a second etcd pod; the kubelet reads every file in that folder, backups too",
                "move it out of the folder");
  }
}

void check_ports(Checks& checks, const manifest::Manifest& manifest, const std::optional<manifest::Manifest>& running) {
  std::vector<std::uint16_t> held;
  for (const auto& flag : flags::listen_flags()) {
    for (const auto& url : running ? running->settings().urls(flag) : net::Urls()) held.push_back(url.port);
  }
  for (const auto& flag : flags::listen_flags()) {
    for (const auto& url : manifest.settings().urls(flag)) {
      const auto fault = contains(held, url.port) ? "" : host::bind_fault(url);
      if (fault.empty()) continue;
      checks.fail(fmt::format("Port-{}", url.port),
                  fmt::format("etcd cannot listen on {} ({}): {}", url.host_port(), flag, text::lower(fault)),
                  "stop what uses the port, or choose another");
    }
  }
}

void check_no_data(Checks& checks, const manifest::Manifest& manifest) {
  const node::Data data(checks.run.files, manifest);
  if (!data.exists()) return;
  const auto identity = data.identity();
  const auto whose = identity.member_id == 0
                         ? "etcd data"
                         : fmt::format("the data of member {} of cluster {}", etcd::to_string(identity.member_id),
                                       etcd::to_string(identity.cluster_id));
  checks.fail("DirAvailable-" + text::replace_all(data.directory(), "/", "-"),
              data.directory() + " already holds " + whose,
              "`etcdboot reset --local` sets it aside, and erases nothing; or choose another dataDir");
}

void check_disk(Checks& checks, const manifest::Manifest& manifest, std::uint64_t bytes) {
  // etcd allocates its WAL segment, and the next one, at 64 MB each.
  constexpr std::uint64_t wal_size = 130'000'000;
  const auto& files = checks.run.files;
  const node::Data data(files, manifest);
  const bool is_apart = !path::within(data.wal_dir(), data.directory());
  const std::vector<std::pair<std::string, std::uint64_t>> needs{{data.directory(), bytes + (is_apart ? 0 : wal_size)},
                                                                 {path::parent(data.wal_dir()), wal_size},
                                                                 {manifest::folder, 0},
                                                                 {node::state_dir, 0}};
  for (const auto& [folder, size] : needs) {
    if (folder == data.member_dir()) continue;
    if (const auto fault = files.write_fault(folder); !fault.empty()) {
      checks.fail("DiskWritable", "cannot write in " + folder + ": " + text::lower(fault),
                  "mount it writable, with room to spare");
    } else if (const auto free = files.free_space(folder); free < size) {
      checks.fail(
          "DiskSpace",
          fmt::format("{} has {} free, and etcd needs {}", folder, text::format_size(free), text::format_size(size)),
          "free some space there");
    }
  }
}

void check_clock(Checks& checks, const pki::Bundle& certificates) {
  const auto now = std::time(nullptr);
  for (const auto& each : pki::roles) {
    const auto certificate = pki::Certificate::parse(certificates[each.role].certificate);
    if (!certificate || certificate->not_before <= now) continue;
    checks.fail("Clock",
                fmt::format("this host's clock shows {}, and the certificate {} is valid only from {}",
                            text::format_time(now), each.name, text::format_time(certificate->not_before)),
                "set the clock right, here or where the certificate was made");
  }
}

void check_certificates(Checks& checks, const manifest::Manifest& manifest, const pki::Bundle& certificates) {
  check_clock(checks, certificates);
  std::map<std::string, std::string> contents;
  for (const auto& each : pki::roles) {
    contents[pki::certificate_path(manifest.certificates_dir(), each.role)] = certificates[each.role].certificate;
    contents[pki::key_path(manifest.certificates_dir(), each.role)] = certificates[each.role].key;
  }
  for (const auto& flag : manifest::file_flags()) {
    const auto path = manifest.host_path_of(flag);
    if (path.empty() || contents.contains(path)) continue;
    const auto content = checks.run.files.read(path);
    contents[path] = content.value_or("");
    if (!content)
      checks.fail("CertificateFiles", fmt::format("{} names {}, which is not there", flag, path),
                  "put the file there, or remove the flag");
  }
  for (const std::string side : {"", "client-", "peer-", "peer-client-"}) {
    const pki::Pair pair{contents[manifest.host_path_of(side + "cert-file")],
                         contents[manifest.host_path_of(side + "key-file")]};
    if (pair.certificate.empty() || pair.key.empty() || pki::key_matches(pair)) continue;
    checks.fail("CertificateFiles", fmt::format("{0}key-file is not the key of {0}cert-file", side),
                "set both to one pair");
  }
}

}  // namespace etcdboot::phases
