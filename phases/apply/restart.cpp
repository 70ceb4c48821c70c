#include "phases/apply/restart.hpp"

#include "lib/cluster/membership.hpp"
#include "lib/etcd/peer.hpp"
#include "lib/pki/store.hpp"

namespace etcdboot::phases {

using manifest::Manifest;

Changeover::Changeover(Run& run, Pod& pod, etcd::Client& client, node::Journal journal)
    : run_(run),
      pod_(pod),
      client_(client),
      journal_(std::move(journal)),
      old_(Manifest::parse(journal_.old_manifest, node::state_dir)),
      next_(Manifest::parse(journal_.new_manifest, node::state_dir)) {}

net::Tls Changeover::own_tls(const Manifest& manifest) const {
  return client_tls(run_, pki::load(run_.files, manifest.certificates_dir()), manifest);
}

void Changeover::begin(Restart restart, bool updates_first) {
  if (updates_first && !journal_.new_peer_urls.empty())
    cluster::update_peer_urls(client_, journal_.member_id, journal_.new_peer_urls, run_.timeout);
  check_interrupt();
  if (restart != Restart::none) run_.say("restarting " + next_.name());
  if (restart == Restart::quickly) pod_.restart(old_, next_);
  if (restart != Restart::quickly) pod_.start(next_);
}

// A stale peer URL looks healthy until another member stops, since a member also dials out.
void Changeover::await_peer_url() {
  etcd::Client own(next_.local_endpoints(), own_tls(next_));
  if (journal_.member_id == 0) journal_.member_id = own.status().member_id;
  cluster::update_peer_urls(own, journal_.member_id, journal_.new_peer_urls, run_.timeout);
  run_.say("the member's peer URL is now " + text::join(net::to_strings(journal_.new_peer_urls), ","));
  const auto tls = peer_tls(run_, pki::load(run_.files, next_.certificates_dir()), next_);
  run_.await([&]() -> std::optional<Pending> {
    for (const auto& answer : etcd::ask_peers(journal_.new_peer_urls, tls)) {
      // Behind NAT a member may not reach its own address. A voter's connection to it is proof enough.
      if (answer.is_refusal) return Pending{"the new peer URL to answer", 0, 0, answer.fault};
    }
    const auto list = etcd::retrying(run_.timeout, [&] { return own.members(); });
    return list.members.size() == 1 ? std::nullopt : awaited_inbound(run_, next_, {}, tls);
  });
}

void Changeover::finish(bool had_quorum) {
  auto state = journal_.next;
  state.manifest = next_.text();
  etcd::Status status;
  if (!had_quorum) run_.timeout = std::min<Duration>(run_.timeout, 30s);
  try {
    status = pod_.await_healthy(own_tls(next_));
  } catch (const Error& error) {
    if (had_quorum || is_interrupted() || !runs_manifest(run_, next_)) throw;
    run_.warn(std::string(error.what()) +
              "; the change stays, as the cluster had no quorum before either. Run apply again once it has");
    node::save_state(run_.files, state);
    return node::clear_journal(run_.files);
  }
  if (journal_.member_id != 0 && status.member_id != journal_.member_id) {
    throw Error("etcd has come up as another member, " + etcd::to_string(status.member_id));
  }
  if (!journal_.new_peer_urls.empty()) await_peer_url();
  const HoldSignals hold;
  state.member_id = status.member_id;
  state.cluster_id = status.cluster_id;
  node::save_state(run_.files, state);
  node::clear_journal(run_.files);
  run_.say(next_.name() + " is healthy on etcd " + status.version);
}

void Changeover::start_earlier(const Manifest& earlier) {
  const bool is_untouched = run_.files.read(manifest::file) == earlier.text();
  try {
    if (!is_untouched) pod_.restart(next_, earlier);
  } catch (const Error& error) {
    run_.warn(error.what());  // The manifest must go back all the same.
  }
  pod_.start(earlier);
  // With its peer URL still changed, or in a cluster that had no quorum before, the member may not find a leader.
  pod_.await_answer(own_tls(earlier));
}

void Changeover::undo() {
  const HoldSignals hold;
  const bool may_have_run = journal_.stage == "undoing" || pod_.under_kubelet().has_started();
  try {
    journal_.stage = "undoing";
    node::save_journal(run_.files, journal_);
  } catch (const Error& error) {
    run_.warn(error.what());  // The disk may be full, which must not keep the member down.
  }
  const auto restore_peer_urls = [&](etcd::Client& client, Duration patience) {
    if (!journal_.new_peer_urls.empty() && !journal_.old_peer_urls.empty())
      cluster::update_peer_urls(client, journal_.member_id, journal_.old_peer_urls, patience);
  };
  pki::save(run_.files, old_.certificates_dir(), journal_.old_certificates);
  // Once the last member has run a new minor, the old binary refuses the data.
  std::vector<Manifest> candidates{old_};
  if (!journal_.fallback_manifest.empty()) {
    const bool goes_first = may_have_run && run_.files.read(manifest::file) != old_.text();
    candidates.insert(goes_first ? candidates.begin() : candidates.end(),
                      Manifest::parse(journal_.fallback_manifest, node::state_dir));
  }
  for (const auto& candidate : candidates) {
    try {
      start_earlier(candidate);
      keeps_new_image_ = candidate.image() != old_.image();
      break;
    } catch (const Error& error) {
      if (&candidate != &candidates.back()) {
        run_.warn(error.what());
        continue;
      }
      // The old manifest is back and does not run either, as before. Nothing is left that a rerun could finish.
      restore_peer_urls(client_, 10s);
      node::clear_journal(run_.files);
      throw;
    }
  }
  etcd::Client own(old_.local_endpoints(), own_tls(old_));
  restore_peer_urls(own, std::max<Duration>(run_.timeout, 20s));
  node::clear_journal(run_.files);
}

void Changeover::roll_back(const Error& cause) {
  run_.say("the change failed; rolling it back");
  const auto snapshot =
      journal_.snapshot.empty() ? "" : "; the snapshot from before the upgrade is " + journal_.snapshot;
  run_.timeout = std::max<Duration>(run_.timeout, 1min);
  try {
    undo();
  } catch (const Error& second) {
    throw cause.followed_by(std::string("the rollback has not brought the member back: ") + second.what() + snapshot,
                            "mend that, then run `etcdboot apply` again");
  }
  throw cause.followed_by(
      (keeps_new_image_ ? "rolled back the flags; the new image stays, since the cluster may have moved to its version"
                        : "rolled back: the member runs as before") +
      snapshot);
}

void Changeover::resume() {
  const auto installed = run_.files.read(manifest::file);
  if (journal_.stage == "undoing" || (installed == old_.text() && installed != next_.text())) {
    run_.say("undoing the apply that was cut short");
    return undo();
  }
  run_.say("finishing the apply that was cut short");
  try {
    // The old process may still be on its way out, and must not be taken for the new one.
    if (!installed || (journal_.stage == "restarting" && !runs_manifest(run_, next_))) pod_.restart(old_, next_);
    pod_.start(next_);
    finish(true);
  } catch (const Error& error) {
    roll_back(error);
  }
}

}  // namespace etcdboot::phases
