#include "lib/etcd/metrics.hpp"

#include "lib/text/units.hpp"

namespace etcdboot::etcd {

Metrics Metrics::parse(std::string_view page) {
  Metrics metrics;
  std::optional<std::uint64_t> quick_syncs;
  for (const auto& line : text::split(page, '\n')) {
    if (!line.starts_with("etcd_")) continue;
    const auto sample = text::cut(line, " ");
    const auto& name = sample.before;
    const auto real = text::parse_real(sample.after).value_or(0);
    const auto value = real > 0 && real < 1e18 ? static_cast<std::uint64_t>(real) : 0;

    if (name == "etcd_server_quota_backend_bytes") metrics.quota = value;
    if (name == "etcd_debugging_mvcc_compact_revision") metrics.compacted = value;
    if (name == "etcd_debugging_auth_revision") metrics.auth_revision = value;
    if (name == "etcd_disk_wal_fsync_duration_seconds_count") metrics.syncs = value;
    if (name == R"(etcd_disk_wal_fsync_duration_seconds_bucket{le="0.128"})") quick_syncs = value;
    if (const auto peer = text::cut(name, "etcd_network_peer_received_bytes_total{From=\""); peer.found)
      metrics.received_bytes[parse_id(text::cut(peer.after, "\"").before)] = value;
  }
  metrics.slow_syncs = metrics.syncs - std::min(quick_syncs.value_or(metrics.syncs), metrics.syncs);
  return metrics;
}

}  // namespace etcdboot::etcd
