#include "phases/snapshot/plan_verify.hpp"

#include <fmt/core.h>

#include "lib/pki/issue.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::phases {

render::Plan render_verifier(const VerifySetup& setup, const SnapshotView& snapshot, const host::Facts& facts) {
  const Origin origin{"snapshot verify"};
  const auto url = [](std::uint16_t port) { return fmt::format("https://127.0.0.1:{}", port); };
  render::Inputs inputs;
  auto& cluster = inputs.clusters.emplace_back();
  cluster.certificates_dir = {path::join(setup.folder, "pki"), origin};
  cluster.encryption_algorithm = {pki::quickest_algorithm, origin};

  auto& node = inputs.nodes.emplace_back();
  node.name = {"verify", origin};
  node.etcd.advertise_address = {"127.0.0.1", origin};
  node.etcd.data_dir = {path::join(setup.folder, "data"), origin};
  const std::map<std::string, std::string> args{
      {"listen-client-urls", url(setup.client_port)},
      {"listen-peer-urls", url(setup.peer_port)},
      {"quota-backend-bytes", std::to_string(2 * snapshot.file.size + (1ULL << 30U))},
      // The member is its own majority, and need not wait a second to find that out.
      {"heartbeat-interval", "10"},
      {"election-timeout", "100"}};
  for (const auto& [name, value] : args) node.etcd.args.push_back({name, value, origin});
  render::pin_image(inputs, setup.program);

  Diagnostics diagnostics;
  auto plan = render::render(inputs, facts, diagnostics);
  diagnostics.raise();
  return plan;
}

}  // namespace etcdboot::phases
