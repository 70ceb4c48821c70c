#pragma once

#include <string>
#include <vector>

#include "lib/etcd/types.hpp"
#include "lib/net/http.hpp"
#include "lib/render/render.hpp"
#include "phases/run.hpp"

/// Preflight. Each check has a name, which `--ignore-preflight-errors` takes and docs/refusals.md lists.
namespace etcdboot::phases {

class Checks {
 public:
  explicit Checks(Run& run) : run(run) {}

  /// Notes a failure, or warns of it if the check is ignored.
  void fail(const std::string& name, const std::string& what, const std::string& fix);
  /// Throws the failures so far, with exit status 2.
  void raise() const;

  Run& run;

 private:
  std::vector<Problem> problems_;
};

void check_kubelet(Checks& checks);
/// No second etcd pod in the manifests folder.
void check_manifests_folder(Checks& checks);
/// The listeners can be bound, apart from the ports that `running` has.
void check_ports(Checks& checks, const manifest::Manifest& manifest,
                 const std::optional<manifest::Manifest>& running = {});
void check_no_data(Checks& checks, const manifest::Manifest& manifest);
/// The disks can be written, and have room for a WAL and `bytes` more.
void check_disk(Checks& checks, const manifest::Manifest& manifest, std::uint64_t bytes);
/// No certificate is from the future.
void check_clock(Checks& checks, const pki::Bundle& certificates);
/// Likewise; and the files that flags name exist, and each key matches its certificate.
void check_certificates(Checks& checks, const manifest::Manifest& manifest, const pki::Bundle& certificates);

/// The advertised names lead here, and the names of `peers` elsewhere.
void check_names(Checks& checks, const render::Plan& plan, const net::Urls& peers);
/// Each peer takes a fresh connection from this node, and the source address is in its certificate.
void check_peers(Checks& checks, const net::Urls& peers, const net::Tls& peer_tls);

}  // namespace etcdboot::phases
