#include "lib/etcd/fold.hpp"

#include "lib/etcd/rows.hpp"
#include "lib/text/encoding.hpp"

namespace etcdboot::etcd {
namespace {

// The layout is etcd's own business, and has been the same from 3.4 to 3.7. Only 3.6 and later name theirs.
void require_known_layout(const Bolt& base) {
  constexpr int newest_known_minor = 7;
  for (const auto& version : {base.value("meta", "storageVersion"), base.value("cluster", "clusterVersion")}) {
    const auto release = flags::Version::parse(version);
    if (version.empty() || (release && release->minor <= newest_known_minor)) continue;
    throw Error(Exit::preflight, ProblemId::storage_version,
                "the snapshot has the storage version " + text::quote(version) + ", which this etcdboot does not know",
                "upgrade etcdboot");
  }
}

}  // namespace

Fold::Fold(const Bolt& base, std::uint64_t revision, const Changes& later, const LeaseLives& lives) {
  require_known_layout(base);
  std::map<std::string, BoltWriter::Entries> buckets;
  for (const auto& name : base.buckets())
    buckets[name] = [&base, name](const Bolt::Visitor& visit) { base.for_each(name, visit); };

  base.for_each("meta", [&](std::string_view key, std::string_view value) { meta_.emplace(key, value); });
  meta_["finishedCompactRev"] = meta_["scheduledCompactRev"] = row_key({revision});
  buckets["meta"] = entries_of(meta_);

  // A key whose lease is not listed would never expire. The list is whole once the bucket `key` has been gone through,
  // which by its name comes first.
  base.for_each("lease", [&](std::string_view id, std::string_view lease) { leases_.emplace(id, lease); });
  const auto list_lease = [this, lives](std::uint64_t id) {
    auto& listed = leases_[big_endian(id)];
    const auto life = lives.contains(id) ? lives.at(id) : listed.empty() ? short_life : net::number_field(listed, 2);
    if (net::number_field(listed, 2) != life) listed = net::MessageWriter().number(1, id).number(2, life).bytes();
  };
  buckets["lease"] = entries_of(leases_);

  const auto live = only_live([&base, revision, later](const OnChange& visit) {
    for_each_row(base, 0, revision, visit);
    later(visit);
  });
  buckets["key"] = [live, list_lease](const Bolt::Visitor& visit) {
    live([&](const Change& change) {
      if (const auto lease = change.lease(); lease != 0) list_lease(lease);
      visit(row_key(change), change.record);
    });
  };
  writer_ = std::make_unique<BoltWriter>(std::move(buckets), base.page_size());
}

SnapshotFile Fold::write(const BoltWriter::Sink& sink) const {
  pki::Sha256 hash;
  std::string piece;
  writer_->write([&](std::string_view bytes) {
    hash.add(bytes);
    if (piece.append(bytes).size() < 1U << 20U) return;
    sink(piece);
    piece.clear();
  });
  const auto digest = hash.finish();
  sink(piece + digest);
  hash.add(digest);
  return {size(), text::to_hex(digest), text::to_hex(hash.finish())};
}

}  // namespace etcdboot::etcd
