#include "phases/checks/room.hpp"

#include <fmt/core.h>

namespace etcdboot::phases {
namespace {

constexpr const char* quota_flag = "quota-backend-bytes";
constexpr std::uint64_t gibibyte = 1U << 30U;

}  // namespace

std::optional<std::uint64_t> quota_of(const member::Spec& member) {
  const auto* setting = member.settings().find(quota_flag);
  const auto quota = text::parse_go_signed(member.settings().get(quota_flag, "0"));
  if (!quota || *quota < 0 || (setting != nullptr && setting->opaque)) return std::nullopt;
  return *quota == 0 ? 2 * gibibyte : static_cast<std::uint64_t>(*quota);
}

Findings check_snapshot_room(std::uint64_t database_bytes, std::uint64_t free) {
  // The folder mostly shares its disk with the WAL.
  constexpr auto spare = host::room_for_wal;
  if (free >= database_bytes + spare) return {};
  return {
      {ProblemId::disk_space, node::backups_dir,
       fmt::format("{} has {} free, and the snapshot before the upgrade needs {}, with {} to spare", node::backups_dir,
                   text::format_size(free), text::format_size(database_bytes), text::format_size(spare)),
       "free some space there, as by deleting the snapshots of earlier upgrades"}};
}

Findings check_defrag_room(const std::string& member, const etcd::Status& status, std::uint64_t free) {
  // The copy's pages are nine tenths full, its file grows by 16 MB at a time, and the WAL may need its next 64 MB.
  const auto needed = status.database_in_use + status.database_in_use / 8 + 82'000'000;
  if (free >= needed) return {};
  return {{ProblemId::disk_space, member,
           fmt::format("the data's disk on {} has {} free, and a defragmentation needs {}", member,
                       text::format_size(free), text::format_size(needed)),
           "free some space there"}};
}

Findings check_quota(const member::Spec& member, std::uint64_t database_bytes) {
  const auto quota = quota_of(member);
  if (!quota || database_bytes < *quota) return {};
  const auto roomy = (database_bytes + database_bytes / 4) / gibibyte * gibibyte + gibibyte;
  return {
      {ProblemId::quota, member.name(),
       fmt::format("the database has {}, and {} is {}{}; the first write would raise the NOSPACE alarm, which stops "
                   "writes on every member",
                   text::format_size(database_bytes), quota_flag, text::format_size(*quota),
                   member.settings().has(quota_flag) ? "" : " by default"),
       fmt::format("pass --etcd-arg {}={}", quota_flag, roomy)}};
}

std::uint64_t known_quota(etcd::Id member, const etcd::Metrics& metrics, const NodeView& node) {
  if (metrics.quota != 0 || !node.member || member != node.identity.member_id) return metrics.quota;
  return quota_of(*node.member).value_or(0);
}

std::uint64_t database_to_copy(const cluster::Survey& survey) {
  if (const auto* leader = survey.leader(); leader != nullptr && leader->status) return leader->status->database_size;
  std::uint64_t largest = 0;
  for (const auto& health : survey.members)
    largest = std::max(largest, health.status ? health.status->database_size : 0);
  return largest;
}

}  // namespace etcdboot::phases
