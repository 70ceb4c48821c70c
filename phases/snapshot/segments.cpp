#include "phases/snapshot/segments.hpp"

#include <fmt/core.h>

#include "lib/backup/compression.hpp"
#include "lib/etcd/change_file.hpp"
#include "lib/text/encoding.hpp"
#include "phases/checks/latest_signed.hpp"

namespace etcdboot::phases {
namespace {

Error damaged_segment(const std::string& what) { return {Exit::failed, ProblemId::damaged_snapshot, what, ""}; }

std::string last_in_reach(const backup::Moment& reached) { return "the last that can be reached is " + reached.str(); }
std::string way_to(const backup::Moment& reached) {
  return fmt::format("--at {} takes that; `etcdboot snapshot list` shows what else the store has", reached.revision);
}

struct SegmentContent {
  etcd::ChangesEnd end;
  /// The digests of the revision from which it is to go on, and of its last; or "".
  std::string start_digest;
  std::string last_digest;
};

// Throws unless it is what was signed, and has each revision that its name says.
SegmentContent read_through(const backup::Source& plain, const backup::Segment& segment,
                            const cluster::BackupSignature& said, std::uint64_t start) {
  pki::Sha256 hash;
  std::uint64_t size = 0;
  const auto source = [&](std::size_t wanted) {
    auto bytes = plain(wanted);
    if ((size += bytes.size()) > said.size) throw Error("it is longer than what was signed");
    hash.add(bytes);
    return bytes;
  };
  etcd::RevisionDigest at_start(start);
  etcd::RevisionDigest at_end(segment.last);
  auto revision = segment.first - 1;
  auto end = etcd::read_change_file(source, [&](const etcd::Change& change) {
    if (change.position == 0 && change.revision != ++revision) throw Error("its revisions are out of order");
    at_start.add(change);
    at_end.add(change);
  });
  if (text::to_hex(hash.finish()) != said.sha256) throw Error("it is not what was signed under that name");
  if (revision != segment.last) throw Error("it does not end where its name says");
  auto start_digest = start < segment.first ? end.follows : at_start.result();
  return {std::move(end), std::move(start_digest), at_end.result()};
}

}  // namespace

Error out_of_reach(const std::string& why, const backup::Moment& reached) {
  return {Exit::preflight, ProblemId::out_of_reach, why + "; " + last_in_reach(reached), way_to(reached)};
}

SegmentFetcher::SegmentFetcher(const World& world, StoredChain chain, Unpacker& unpacker,
                               std::vector<backup::Segment> segments, backup::Moment start, std::string digest)
    : world_(world),
      chain_(std::move(chain)),
      unpacker_(unpacker),
      segments_(std::move(segments)),
      reached_(start),
      digest_(std::move(digest)) {
  std::ranges::stable_sort(segments_, std::greater(), &backup::Segment::last);
}

void SegmentFetcher::fetch(const backup::Segment& segment, std::uint64_t up_to) {
  auto& store = chain_.store;
  const auto name = segment.name();
  const auto origin = store.settings().place_of(name);
  if (!store.listing().contains(name)) throw damaged_segment(origin + " is missing");
  if (const auto signer = store.signer_of(name, chain_.signers); signer != cluster::Signer::member)
    throw damaged_segment(origin + " " + describe_signer(signer));
  const auto& said = *store.signature(name);

  if (!scratch_) scratch_ = unpacker_.make_scratch();
  const auto path = scratch_->path(std::to_string(fetched_.size()));
  unpacker_.fetch_decrypted(store, said, *scratch_, path);
  SegmentContent content;
  try {
    content = read_through(backup::decompressed(backup::source_of_file(scratch_->files(), path), origin), segment, said,
                           reached_.revision);
  } catch (const Error& error) {
    if (error.id() != ProblemId::none) throw;
    throw damaged_segment(origin + " is damaged: " + error.what());
  }
  if (etcd::disagree(content.start_digest, digest_)) {
    throw damaged_segment(
        fmt::format("{} follows another revision {}, as after a restore by another tool", origin, reached_.revision));
  }
  const auto last = std::min(segment.last, up_to);
  fetched_.push_back({path, reached_.revision + 1, last});
  for (const auto& [lease, life] : content.end.lease_lives) lease_lives_[lease] = life;
  reached_ = {backup::end_of(segment).time, last};
  digest_ = last == segment.last ? content.last_digest : "";
}

void SegmentFetcher::advance_to(std::uint64_t revision) {
  while (reached_.revision < revision) {
    const auto before = reached_.revision;
    Strings faults;
    for (const auto& each : segments_) {
      if (each.last <= before || reached_.revision != before) break;
      try {
        if (each.first - 1 <= before) fetch(each, revision);
      } catch (const Error& error) {
        world_.cancellation.check();
        if (error.id() != ProblemId::damaged_snapshot)
          throw error.followed_by(last_in_reach(reached_), way_to(reached_));
        faults.push_back(error.problems().front().what);
      }
    }
    if (reached_.revision == before)
      throw out_of_reach(faults.empty() ? fmt::format("the store lacks revision {}", before + 1) : faults.front(),
                         reached_);
    for (const auto& fault : faults) world_.events.detail(fault + "; another segment has its changes");
  }
}

void SegmentFetcher::for_each_change(const etcd::OnChange& visit) const {
  for (const auto& each : fetched_) {
    world_.cancellation.check();
    etcd::read_change_file(backup::decompressed(backup::source_of_file(scratch_->files(), each.path), each.path),
                           [&](const etcd::Change& change) {
                             if (change.revision >= each.first && change.revision <= each.last) visit(change);
                           });
  }
}

}  // namespace etcdboot::phases
