#include "lib/backup/names.hpp"

#include <fmt/core.h>

#include "lib/pki/crypto.hpp"
#include "lib/text/encoding.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/units.hpp"

namespace etcdboot::backup {

HistoryName HistoryName::of(std::uint64_t cluster_id, const std::string& founding_mark) {
  return {cluster_id, text::to_hex(pki::sha256(founding_mark).substr(0, 4))};
}

bool HistoryName::has_mark() const { return !founding.empty() && founding != of(0, "").founding; }

std::string HistoryName::str() const {
  return fmt::format("{:x}{}{}", cluster_id, founding.empty() ? "" : "-", founding);
}

std::string Snapshot::name() const {
  return fmt::format("{}{}-{}.db{}", name_prefix, text::time_stamp(time), history.str(), is_encrypted ? ".age" : "");
}

std::optional<Snapshot> Snapshot::parse(const std::string& name) {
  const auto parts = text::split(text::cut(name, ".").before, '-');
  if (parts.size() != 4 || parts[3].size() != 8) return std::nullopt;
  const HistoryName history{text::parse_unsigned(parts[2], 16).value_or(0),
                            text::to_hex(text::from_hex(parts[3]).value_or(""))};
  const Snapshot snapshot{text::parse_time(parts[1], "%Y%m%dT%H%M%SZ").value_or(0), history, name.ends_with(".age")};
  return snapshot.name() == name ? std::optional(snapshot) : std::nullopt;
}

}  // namespace etcdboot::backup
