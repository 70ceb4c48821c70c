#include "phases/snapshot/fetch.hpp"

#include "lib/cluster/stored_config.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/render/needs.hpp"
#include "phases/checks/latest_signed.hpp"
#include "phases/snapshot/moment.hpp"
#include "phases/views/observer.hpp"

namespace etcdboot::phases {
namespace {

Fact has_signed_config(const SnapshotView& snapshot, const StoreTrust& trust) {
  const auto signer = cluster::signer_of_config(snapshot.stored_config());
  if (signer.empty() || trust.signers.authorities.empty()) return Fact::unknown("there is no config, or no CA");
  return Fact::known(pki::is_signed_by(signer, trust.signers.authorities));
}

// An old history may be archived with its signatures, and must not stand in the way. To fetch such a snapshot fails.
cluster::Signer likely_signer(cluster::SignedStore& store, const backup::Snapshot& snapshot, const StoreTrust& trust) {
  try {
    return store.signer_of(snapshot.name(), trust.signers);
  } catch (const Error& error) {
    if (error.id() != ProblemId::backup_archived) throw;
    return cluster::Signer::member;
  }
}

Provenance provenance_in(TrustedStore& source) {
  return {[&](const backup::Snapshot& each) { return likely_signer(source.store, each, source.trust); },
          [&](const backup::HistoryName& history) {
            const auto* record = source.trust.newest_for({{history}});
            const auto settings = record != nullptr ? backup_settings_in(record->backup) : std::nullopt;
            return !source.store.settings().recipients.empty() || (settings && !settings->recipients.empty());
          }};
}

StoredChain chain_of(TrustedStore& source, const backup::HistoryName& history) {
  return {source.store, source.trust.signers, history};
}

// With its ancestors, as a record in the store or this node knows them.
cluster::History line_of(const backup::HistoryName& name, const StoreTrust& trust, const NodeView& node) {
  const auto* record = first_where(trust.records, [&](const auto& each) { return each.history.name == name; });
  return record != nullptr ? record->history : node.history().name == name ? node.history() : cluster::History{name};
}

}  // namespace

NodeView SnapshotFetcher::observe_node() const {
  auto node = Observer(world_).node(OnDamage::pass_over, render::read_needs(user_.inputs()).directory);
  auto& authority = node.certificates[pki::Role::ca].certificate;
  if (authority.empty()) authority = choice_.offered_ca;
  return node;
}

// A host with no CA of its own takes the store's that `fits`.
StoreTrust SnapshotFetcher::choose_trust(cluster::SignedStore& store, const NodeView& node, const Fits& fits) const {
  auto trusts = trusts_in_store(store.read_records(), node.certificates, choice_.pin);
  std::erase_if(trusts,
                [&](const StoreTrust& each) { return each.basis == StoreTrust::Basis::nothing && !fits(each); });
  if (trusts.size() > 1) {
    Strings listed;
    for (const auto& each : trusts) listed.push_back(each.pins + ", for " + each.records.back().history.name.str());
    throw Error(Exit::preflight, ProblemId::which_ca,
                "this host has no CA, and " + store.settings().to +
                    " holds snapshots under several: " + text::join(listed, "; "),
                "choose yours with --ca-pin");
  }
  auto trust = trusts.empty() ? StoreTrust() : std::move(trusts.front());
  trust.signers.authorities = pki::with_authorities(trust.signers.authorities, choice_.former_ca);
  if (trust.basis == StoreTrust::Basis::nothing)
    world_.events.note("this host has no CA, so signatures are checked against the store's own, " + trust.pins);
  return trust;
}

FetchedSnapshot SnapshotFetcher::fetch_latest(std::unique_ptr<TrustedStore> source) {
  auto& store = source->store;
  const auto& settings = store.settings();
  const auto node = observe_node();
  const StoreView all{settings.to, backup::snapshots_in(store.listing())};
  source->trust = choose_trust(store, node, [&](const StoreTrust& trust) {
    return std::any_of(all.snapshots.rbegin(), all.snapshots.rend(), [&](const backup::Snapshot& each) {
      return each.history.str().starts_with(text::lower(choice_.history)) &&
             likely_signer(store, each, trust) == cluster::Signer::member;
    });
  });
  const auto provenance = provenance_in(*source);

  // Only the snapshot that was opened last is kept, as the disk may have no room for two.
  std::optional<UnpackedSnapshot> fetched;
  const auto fetch = [&](const backup::Snapshot& snapshot) -> UnpackedSnapshot& {
    if (fetched && fetched->view.origin == settings.place_of(snapshot.name())) return *fetched;
    fetched.reset();
    return fetched.emplace(unpacker.from_store(store, snapshot, store.signature(snapshot.name())));
  };
  const bool has_others = by_history(all.snapshots).size() > 1;
  const auto open = [&](const backup::Snapshot& snapshot) {
    try {
      const auto& opened = fetch(snapshot).view;
      const bool is_signed = provenance.signer_of(snapshot) == cluster::Signer::member;
      return OpenedSnapshot{opened.history, opened.contents.revision,
                            is_signed ? Fact::known(true) : has_signed_config(opened, source->trust)};
    } catch (const Error& error) {
      if (!has_others || world_.cancellation.is_due()) throw;
      throw error.followed_by("the store holds several histories, and that snapshot may be the latest",
                              "to pass over it, choose one from `etcdboot snapshot list` with --history");
    }
  };
  auto request = request_of(node, world_.clock.now());
  request.wanted = choice_.history;
  const auto eligible = only_eligible(all, provenance, request);
  auto latest = choose_latest(eligible, request);
  for (; latest.must_be_opened; latest = choose_latest(eligible, request))
    request.opened[latest.snapshot.name()] = open(latest.snapshot);
  store.require_newest_record(latest.snapshot.history, source->trust.signers);
  const auto doubts = doubt_latest(all, latest.snapshot, provenance, request);

  for (const auto& warning : doubts.warnings) world_.events.warn(warning);
  if (choice_.at) {
    const auto& history = latest.snapshot.history;
    latest.snapshot = find_snapshot_for(chain_of(*source, history), line_of(history, source->trust, node), *choice_.at);
  }
  world_.events.step((choice_.at ? "the snapshot before that moment is " : "the latest snapshot is ") +
                     settings.place_of(latest.snapshot.name()));
  if (provenance.signer_of(latest.snapshot) != cluster::Signer::member) world_.events.warn("it has no signature");
  if (has_others) world_.events.note("the store also holds snapshots of other histories; see `etcdboot snapshot list`");
  auto chosen = go_on_from(world_, chain_of(*source, latest.snapshot.history), unpacker, latest.snapshot,
                           std::move(fetch(latest.snapshot)), choice_.at, latest.last_shared);
  return {std::move(chosen), std::move(source), text::trim(doubts.question + " " + latest.question)};
}

// To name a snapshot is to vouch for it, as for a file.
FetchedSnapshot SnapshotFetcher::fetch_named(std::unique_ptr<TrustedStore> source, const backup::Snapshot& snapshot) {
  auto& store = source->store;
  const auto name = snapshot.name();
  const auto* signature = store.signature(name);
  auto unpacked = unpacker.from_store(store, snapshot, signature);
  source->trust = choose_trust(store, observe_node(), [&](const StoreTrust& trust) {
    return signature != nullptr ? store.signer_of(name, trust.signers) != cluster::Signer::other_ca
                                : has_signed_config(unpacked.view, trust).is_yes();
  });
  store.require_newest_record(snapshot.history, source->trust.signers);
  if (const auto signer = store.signer_of(name, source->trust.signers); signer != cluster::Signer::member)
    world_.events.warn(name + " " + describe_signer(signer));
  if (choice_.at)
    unpacked =
        go_on_from(world_, chain_of(*source, snapshot.history), unpacker, snapshot, std::move(unpacked), choice_.at);
  return {std::move(unpacked), std::move(source)};
}

FetchedSnapshot SnapshotFetcher::fetch() {
  auto fetched = choose_and_fetch();
  if (choice_.at || fetched.source) world_.events.step("that gives " + fetched.view.moment().str());
  return fetched;
}

FetchedSnapshot SnapshotFetcher::choose_and_fetch() {
  const auto files = world_.files.unrooted();
  const auto& typed = choice_.typed;
  const auto path = host::absolute(world_.files.input_path(typed));
  const bool may_be_stored = typed == "latest" || typed.starts_with("s3://") || backup::Snapshot::parse(typed);
  const bool is_stored = may_be_stored && (!files.exists(path) || files.is_folder(path));
  if (!choice_.history.empty() && (!is_stored || typed != "latest"))
    throw Error(Exit::invalid, "--history goes only with the store's `latest`", "leave it out, or name `latest`");
  if (!is_stored && choice_.at) return {go_back_within(world_, unpacker, unpacker.from_file(path), *choice_.at)};
  if (!is_stored) return {unpacker.from_file(path)};

  const auto settings = find_backup_settings(world_, user_, choice_.target, StoreUse::read);
  auto source = std::make_unique<TrustedStore>(TrustedStore{open_backup_store(world_, settings, {timeout_})});
  if (typed == "latest") return fetch_latest(std::move(source));
  const auto all = backup::snapshots_in(source->store.listing());
  const auto* named = first_where(all, [&](const backup::Snapshot& each) {
    return typed == each.name() || typed == settings.place_of(each.name());
  });
  if (named != nullptr) return fetch_named(std::move(source), *named);
  throw Error(Exit::preflight, ProblemId::no_snapshot, settings.to + " holds no snapshot " + text::quote(typed),
              "see `etcdboot snapshot list`");
}

std::unique_ptr<TrustedStore> SnapshotFetcher::open_beside(const SnapshotView& snapshot,
                                                           const backup::Settings& settings) {
  auto store = open_backup_store(world_, settings, {std::min<Duration>(timeout_, 5s)});
  auto trust = choose_trust(store, observe_node(),
                            [&](const StoreTrust& each) { return has_signed_config(snapshot, each).is_yes(); });
  store.require_newest_record(snapshot.history.name, trust.signers);
  return std::make_unique<TrustedStore>(TrustedStore{std::move(store), std::move(trust)});
}

std::unique_ptr<TrustedStore> SnapshotFetcher::open_for(const backup::HistoryName& history) {
  const auto settings = find_backup_settings(world_, user_, choice_.target, StoreUse::read);
  auto store = open_backup_store(world_, settings, {std::min<Duration>(timeout_, 5s)});
  auto trust = choose_trust(store, observe_node(), [&](const StoreTrust& each) {
    return std::ranges::any_of(each.records, [&](const auto& record) { return record.history.name == history; });
  });
  return std::make_unique<TrustedStore>(TrustedStore{std::move(store), std::move(trust)});
}

}  // namespace etcdboot::phases
