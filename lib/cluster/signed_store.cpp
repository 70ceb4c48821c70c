#include "lib/cluster/signed_store.hpp"

#include <fmt/core.h>

#include "lib/pki/crypto.hpp"
#include "lib/text/encoding.hpp"

namespace etcdboot::cluster {
namespace {

constexpr std::uint64_t largest_signature = 64U << 10U;
// The record of trust is one value in etcd, which by default takes none that is larger.
constexpr std::uint64_t largest_trust_file = 1536U << 10U;
constexpr std::uint64_t most_record_bytes = 16U << 20U;

}  // namespace

SignedStore::SignedStore(backup::Settings settings, std::unique_ptr<backup::Store> store)
    : settings_(std::move(settings)), store_(std::move(store)), listing_(store_->list()) {}

void SignedStore::list_again() {
  auto fresh = store_->list();
  std::erase_if(listing_, [](const auto& each) { return !each.first.starts_with(backup::changes_folder); });
  listing_.merge(fresh);
}

std::vector<backup::Segment> SignedStore::list_segments(const backup::SegmentDates& dates) {
  auto fresh = store_->list_segments(dates);
  std::vector<backup::Segment> segments;
  for (const auto& [name, size] : fresh) {
    auto segment = backup::Segment::parse(name);
    if (const auto file = segment ? "" : backup::signed_name(name); !file.empty() && !fresh.contains(file))
      segment = backup::Segment::parse(file);
    if (segment) segments.push_back(std::move(*segment));
  }
  listing_.erase(listing_.lower_bound(dates.start_of(dates.since)),
                 listing_.lower_bound(dates.start_of(std::max(dates.since, dates.until))));
  listing_.merge(fresh);
  return segments;
}

bool SignedStore::has_signed(const std::string& name) const {
  return listing_.contains(name) && listing_.contains(backup::signature_name(name));
}

const BackupSignature* SignedStore::signature(const std::string& name) {
  const auto file = listing_.find(backup::signature_name(name));
  if (file == listing_.end() || file->second > largest_signature) return nullptr;
  if (!signatures_.contains(name)) signatures_.emplace(name, BackupSignature::verify(read(file->first), name));
  const auto& found = signatures_.at(name);
  return found ? &*found : nullptr;
}

Signer SignedStore::signer_of(const std::string& name, const Signers& signers) {
  if (!listing_.contains(backup::signature_name(name))) return Signer::nobody;
  const auto* found = signature(name);
  const auto dated = backup::date_and_history(name);
  if (found == nullptr || !dated) return Signer::forged;
  return signers.judge(found->signer, dated->history, dated->time);
}

bool SignedStore::is_sound(const std::string& name, const Signers& signers) {
  return listing_.contains(name) && signer_of(name, signers) == Signer::member &&
         signature(name)->stored_size == listing_.at(name);
}

std::string SignedStore::read(const std::string& name) {
  const auto size = listing_.at(name);
  if (size > largest_trust_file) {
    throw Error(Exit::failed, ProblemId::damaged_record,
                fmt::format("{} has {}, and no such file has more than {}", settings_.place_of(name),
                            text::format_size(size), text::format_size(largest_trust_file)),
                "delete it");
  }
  std::string content;
  store_->get(name, size, [&](std::string_view bytes) { content += bytes; });
  return content;
}

BackupRecord SignedStore::read_record(const backup::TrustFile& file, const BackupSignature& said) {
  const auto content = read(file.name());
  auto record = text::to_hex(pki::sha256(content)) == said.sha256 ? BackupRecord::parse(content) : std::nullopt;
  if (!record) {
    throw Error(
        Exit::failed, ProblemId::damaged_record, settings_.place_of(file.name()) + " is damaged",
        "delete it; unless a pass of `etcdboot maintain` can store it anew, what only it revokes is then valid");
  }
  record->history.name = file.history;
  record->time = file.time;
  record->signer = said.signer;
  return std::move(*record);
}

std::vector<BackupRecord> SignedStore::read_records() {
  std::vector<BackupRecord> records;
  std::uint64_t bytes = 0;
  record_files_.clear();
  for (const auto& file : backup::trust_files_in(listing_, backup::TrustFile::Kind::record)) {
    if ((bytes += std::min(listing_.at(file.name()), largest_trust_file)) > most_record_bytes) {
      throw Error(Exit::failed, ProblemId::backup_failed,
                  settings_.place_of(backup::trust_folder) + " has more than " + text::format_size(most_record_bytes) +
                      " of records",
                  "delete the oldest");
    }
    RecordFile seen{file.history};
    try {
      const auto* said = signature(file.name());
      if (said == nullptr) continue;
      seen.signer = said->signer;
      records.push_back(read_record(file, *said));
    } catch (const Error& error) {
      // Only the fault of one file is passed over, and not the store's.
      if (error.id() != ProblemId::backup_archived && error.id() != ProblemId::damaged_record) throw;
      seen.fault = error;
    }
    record_files_.push_back(std::move(seen));
  }
  return records;
}

void SignedStore::require_newest_record(const backup::HistoryName& history, const Signers& signers) const {
  const auto newest = std::find_if(record_files_.rbegin(), record_files_.rend(), [&](const RecordFile& each) {
    return each.history == history &&
           (each.signer.empty() || signers.authorities.empty() || signers.may_sign(each.signer, history));
  });
  if (newest == record_files_.rend()) return;
  if (const auto& fault = newest->fault) throw Error(*fault);
}

void SignedStore::put(BackupSignature signature, const backup::Source& source, const pki::Pair& signer) {
  const auto& name = signature.name;
  store_->put(name, signature.size, [&](std::size_t size) {
    auto bytes = source(size);
    signature.stored_size += bytes.size();
    return bytes;
  });
  if (const auto segment = backup::Segment::parse(name)) {
    list_segments({segment->history, segment->time, segment->time + 1});
  } else {
    list_again();
  }
  if (!listing_.contains(name) || listing_.at(name) != signature.stored_size) {
    throw Error(Exit::failed, ProblemId::backup_failed,
                fmt::format("the store took {}, and does not list it with its {} bytes", settings_.place_of(name),
                            signature.stored_size),
                "see the store's own log; no snapshot was deleted");
  }
  if (signer.key.empty()) return;
  const auto text = signature.signed_with(signer);
  store_->put(backup::signature_name(name), text.size(), backup::source_of_bytes(text));
  listing_[backup::signature_name(name)] = text.size();
  signatures_[name] = BackupSignature::verify(text, name);
}

bool SignedStore::remove(const std::string& name) {
  bool is_hidden = false;
  for (const auto& each : {name, backup::signature_name(name)}) {
    if (listing_.contains(each) && store_->remove(each)) is_hidden = true;
    listing_.erase(each);
  }
  return is_hidden;
}

}  // namespace etcdboot::cluster
