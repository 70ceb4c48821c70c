#include "phases/restore/from_store.hpp"

#include "lib/certs/trust.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/pki/chain.hpp"

namespace etcdboot::phases {
namespace {

// A key needs no signature, as it either is the certificate's or is not.
std::string key_in_store(const World& world, cluster::SignedStore& store, Unpacker& unpacker,
                         const pki::Certificate& authority) {
  const auto files = backup::trust_files_in(store.listing(), backup::TrustFile::Kind::ca_key);
  std::optional<Error> failure;
  for (auto each = files.rbegin(); each != files.rend(); ++each) {
    if (!each->tag.starts_with(cluster::tag_of({pki::pin_of(authority)}))) continue;
    try {
      if (auto key = unpacker.decrypt(store, each->name()); pki::key_matches({authority.pem, key})) return key;
      throw Error(Exit::failed, ProblemId::backup_failed,
                  store.settings().place_of(each->name()) + " is not the CA's key", "");
    } catch (const Error& error) {
      world.cancellation.check();
      if (!failure) failure = error;
    }
  }
  if (!failure) return "";
  throw failure->followed_by("that is the key of the cluster's CA",
                             "or put ca.crt and ca.key here from another copy; `etcdboot init phase certs etcd-ca` "
                             "makes a new CA, which shuts every client out");
}

/// The keys that can be had of the CAs in `authority`, by pin, with the one that is to sign first.
std::vector<std::pair<std::string, std::string>> find_keys(const World& world, cluster::SignedStore& store,
                                                           Unpacker& unpacker, const NodeView& node,
                                                           const std::string& authority, const cluster::Trust& trust) {
  std::vector<std::pair<std::string, std::string>> keys;
  const auto in_use = pki::without_authorities(authority, trust.former);
  for (const auto& each :
       pki::Certificate::parse_all(pki::with_authorities(pki::common_authorities(in_use, trust.wanted()), in_use))) {
    auto key = certs::key_for(each.pem, node.certificates, node.spares);
    if (key.empty()) key = key_in_store(world, store, unpacker, each);
    if (!key.empty()) keys.emplace_back(pki::pin_of(each), key);
  }
  return keys;
}

// When the snapshot's history last wrote to the store, which tells a history that took over from a trial beside it.
std::time_t last_heard(const backup::Listing& listing, const backup::HistoryName& history) {
  std::time_t time = 0;
  for (const auto& [name, size] : listing) {
    if (const auto dated = backup::date_and_history(name); dated && dated->history == history)
      time = std::max(time, dated->time);
  }
  return time;
}

}  // namespace

FromStore take_from_store(const World& world, TrustedStore& source, Unpacker& unpacker, NodeView node,
                          const SnapshotView& snapshot) {
  FromStore taken{std::move(node)};
  const auto basis = source.trust.basis;
  if (basis == StoreTrust::Basis::nothing) {
    taken.question = "This host has no CA, so only you can tell that the store's is your cluster's. Its pin is " +
                     source.trust.pins + "; with --ca-pin this is not asked. Trust it?";
  }
  const auto* record = source.trust.newest_for(
      {.history = snapshot.history, .live_at = last_heard(source.store.listing(), snapshot.history.name)});
  if (record == nullptr) return taken;

  auto& seen = taken.node.last_seen;
  const bool is_strange = cluster::compare({snapshot.history}, {seen.history}) == cluster::Relation::stranger;
  if (record->upload_order > seen.upload_order && !is_strange && backup_settings_in(record->backup)) {
    seen.backup = record->backup;
    seen.upload_order = record->upload_order;
  }

  auto& have = taken.node.certificates;
  auto& ca = have[pki::Role::ca];
  const auto& peer = have[pki::Role::peer].certificate;
  const bool is_news = cluster::verify_trust(record->trust.text, have).trust.order > cluster::own_trust(have).order;
  // A CA that has been copied here from a safe may be from before a rotation.
  const bool is_replaced = ca.certificate.empty() || (peer.empty() && (is_news || basis == StoreTrust::Basis::pin));
  const auto authority = is_replaced ? record->trust.with_new_ca(record->authority) : ca.certificate;
  if (is_news) record->trust.copy_into(have);
  if (!is_replaced && !ca.key.empty()) return taken;

  std::vector<std::pair<std::string, std::string>> keys;
  const auto look = [&] { keys = find_keys(world, source.store, unpacker, taken.node, authority, record->trust); };
  // A host that has its certificates, or a CA that signs, can restore without.
  if (peer.empty() && !pki::can_sign(ca)) {
    look();
  } else if (peer.empty() || unpacker.has_identity()) {
    world.events.warn_on_failure(look);
  }
  if (keys.empty() && !(ca.certificate.empty() && pki::is_signed_by(peer, authority))) {
    if (basis == StoreTrust::Basis::pin && !ca.certificate.empty() && !pki::same_authority(ca.certificate, authority)) {
      throw Error(Exit::preflight, ProblemId::no_ca_key,
                  "this host has another CA than the one with that pin, and the store lacks that one's key",
                  "put its ca.crt and ca.key into " + taken.node.certificates_dir +
                      "/etcd; or keep this host's CA, by naming the snapshot with no --ca-pin");
    }
    if (!ca.certificate.empty()) return taken;
    taken.lost_ca = record->trust.with_all_known(authority);
    world.events.warn(
        "the store lacks the CA's key, which only a node that has it stores, and only under `recipients`; "
        "if you have a copy, put ca.crt and ca.key into " +
        taken.node.certificates_dir + "/etcd first");
    return taken;
  }
  ca = taken.authority = {authority, keys.empty() ? "" : keys.front().second};
  if (!keys.empty()) taken.spare_keys = {keys.begin() + 1, keys.end()};
  if (is_replaced) record->trust.copy_into(have);
  return taken;
}

}  // namespace etcdboot::phases
