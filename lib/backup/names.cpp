#include "lib/backup/names.hpp"

#include <fmt/core.h>

#include "lib/pki/crypto.hpp"
#include "lib/text/encoding.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/units.hpp"

namespace etcdboot::backup {
namespace {

constexpr std::string_view signature_ending = ".sig";

Strings parts_of(const std::string& name) { return text::split(text::cut(name, ".").before, '-'); }
std::string hex_in(const std::string& part) { return text::to_hex(text::from_hex(part).value_or("")); }
std::time_t date_in(const Strings& parts) { return text::parse_time(parts[1], "%Y%m%dT%H%M%SZ").value_or(0); }
HistoryName history_in(const Strings& parts) {
  return {text::parse_unsigned(parts[2], 16).value_or(0), hex_in(parts[3])};
}

}  // namespace

HistoryName HistoryName::of(std::uint64_t cluster_id, const std::string& founding_mark) {
  return {cluster_id, text::to_hex(pki::sha256(founding_mark).substr(0, 4))};
}

bool HistoryName::has_mark() const { return !founding.empty() && founding != of(0, "").founding; }

std::string HistoryName::str() const {
  return fmt::format("{:x}{}{}", cluster_id, founding.empty() ? "" : "-", founding);
}

std::string Snapshot::name() const {
  return fmt::format("{}{}-{}{}.db{}{}", name_prefix, text::time_stamp(time), history.str(), is_extra ? ".extra" : "",
                     is_compressed ? ".zst" : "", is_encrypted ? ".age" : "");
}

std::optional<Snapshot> Snapshot::parse(const std::string& name) {
  const auto parts = name.starts_with(name_prefix) ? parts_of(name) : Strings();
  if (parts.size() != 4 || parts[3].size() != 8) return std::nullopt;
  const Snapshot snapshot{date_in(parts),          history_in(parts),        name.ends_with(".age"), 0,
                          text::has(name, ".zst"), text::has(name, ".extra")};
  return snapshot.name() == name ? std::optional(snapshot) : std::nullopt;
}

std::string SegmentDates::folder() const { return changes_folder + history.str() + "/"; }

std::string SegmentDates::start_of(std::time_t time) const {
  const auto stamp = text::time_stamp(time);
  return folder() + stamp.substr(0, 8) + "/" + stamp.substr(9, 6);
}

std::string Segment::name() const {
  return fmt::format("{}-{}-{}-{}.zst{}", SegmentDates{history}.start_of(time), first, last, tag,
                     is_encrypted ? ".age" : "");
}

std::optional<Segment> Segment::parse(const std::string& name) {
  if (!name.starts_with(changes_folder)) return std::nullopt;
  const auto parts = parts_of(text::replace_all(name, "/", "-"));
  if (parts.size() != 8 || parts[2].size() != 8 || parts[7].size() != 8) return std::nullopt;
  const Segment segment{text::parse_time(parts[3] + " " + parts[4], "%Y%m%d %H%M%S").value_or(0),
                        HistoryName{text::parse_unsigned(parts[1], 16).value_or(0), hex_in(parts[2])},
                        text::parse_unsigned(parts[5]).value_or(0),
                        text::parse_unsigned(parts[6]).value_or(0),
                        hex_in(parts[7]),
                        name.ends_with(".age")};
  return segment.first > 1 && segment.first <= segment.last && segment.name() == name ? std::optional(segment)
                                                                                      : std::nullopt;
}

std::string TrustFile::name() const {
  return fmt::format("{}{}-{}-{}-{}.{}", trust_folder, kind == Kind::record ? "record" : "ca", text::time_stamp(time),
                     history.str(), tag, kind == Kind::record ? "json" : "key.age");
}

std::optional<TrustFile> TrustFile::parse(const std::string& name) {
  const auto parts = name.starts_with(trust_folder) ? parts_of(name) : Strings();
  if (parts.size() != 5 || parts[3].size() != 8 || parts[4].size() > 16) return std::nullopt;
  const TrustFile file{name.ends_with(".json") ? Kind::record : Kind::ca_key, date_in(parts), history_in(parts),
                       hex_in(parts[4])};
  return file.name() == name ? std::optional(file) : std::nullopt;
}

std::string signature_name(const std::string& name) {
  return (text::has(name, "/") ? "" : trust_folder) + name + std::string(signature_ending);
}

std::string signed_name(const std::string& name) {
  if (!name.ends_with(signature_ending)) return "";
  auto whole = name.substr(0, name.size() - signature_ending.size());
  if (!name.starts_with(trust_folder)) return Segment::parse(whole) ? whole : "";
  const auto base = text::cut(whole, "/").after;
  return TrustFile::parse(whole) ? whole : Snapshot::parse(base) ? base : "";
}

std::optional<Dated> date_and_history(const std::string& name) {
  if (const auto segment = Segment::parse(name)) return Dated{segment->time, segment->history};
  if (const auto snapshot = Snapshot::parse(name)) return Dated{snapshot->time, snapshot->history};
  if (const auto file = TrustFile::parse(name)) return Dated{file->time, file->history};
  const auto file = signed_name(name);
  return file.empty() ? std::nullopt : date_and_history(file);
}

// Names sort by their dates.
std::vector<Snapshot> snapshots_in(const Listing& listing) {
  std::vector<Snapshot> snapshots;
  for (const auto& [name, size] : listing) {
    if (const auto snapshot = Snapshot::parse(name)) snapshots.emplace_back(*snapshot).size = size;
  }
  return snapshots;
}

std::vector<TrustFile> trust_files_in(const Listing& listing, TrustFile::Kind kind) {
  std::vector<TrustFile> files;
  for (const auto& [name, size] : listing) {
    if (const auto file = TrustFile::parse(name); file && file->kind == kind) files.push_back(*file);
  }
  return files;
}

}  // namespace etcdboot::backup
