#include "phases/recover/data.hpp"

#include "lib/etcd/log.hpp"
#include "phases/recover/plan.hpp"
#include "phases/snapshot/restore_tool.hpp"
#include "phases/steps/announce.hpp"
#include "phases/steps/waits.hpp"
#include "phases/views/credentials.hpp"

namespace etcdboot::phases {
namespace {

using Said = etcd::Announcement::Kind;

// Long enough for the other node to hear this one yield, though each of its questions may wait for a silent member.
constexpr auto time_to_yield = 6s;
constexpr auto time_to_come_back = 10s;
// Another node's recovery is silent from its last check until its etcd has started. This node listens for longer.
constexpr auto time_to_listen = 5s;

bool speaks(const etcd::PeerAnswer& answer) { return answer.fault.empty() || answer.announcement.kind != Said::none; }

class RecoveredData : public NewData {
 public:
  RecoveredData(Executor& executor, const NodeView& node, const RestorePlan& plan, const std::vector<PeerView>& others)
      : executor_(executor),
        world_(executor.world),
        old_(node.require_member()),
        identity_(node.identity),
        plan_(plan),
        next_(plan.rendered.member()) {
    for (const auto& peer : others) {
      others_.push_back(peer.answer.url);
      if (speaks(peer.answer)) heard_.push_back(peer.answer.url);
    }
  }

  bool is_recovery() const override { return true; }

  SnapshotView stage() override {
    world_.events.step("stopping etcd");
    world_.supervisor.member().stop(old_, supervisor::Service::Stop::for_now, executor_.timeout());
    say(Said::recovering);
    const Deadline listening(world_.clock, time_to_listen);
    check_again();
    const node::Data data(world_.files, next_);
    auto salvaged = data.wal().kind == etcd::Wal::Kind::written ? with_committed_writes(data) : std::nullopt;
    if (!salvaged) {
      world_.events.step("recovering the database alone, which may lack the very last writes");
      salvaged = observe_database(world_, data.database());
    }
    salvaged->set_cluster(identity_.cluster_id);
    stage_snapshot(executor_, *salvaged, plan_.rendered, plan_.peer_urls, Revision::bump);
    data.clear_salvage();
    world_.clock.pause(std::max(listening.left(), Duration()));
    return *salvaged;
  }

  // Each node announces itself before it listens, so of two nodes at least one hears the other.
  void check_again() override {
    const auto tls = credentials_of(world_, next_).peer;
    const auto peers = ask_others(tls);
    executor_.require(check_no_other_cluster(identity_.cluster_id, peers));
    executor_.require(check_no_successor(identity_.cluster_id, peers));
    for (const auto& peer : peers) {
      const auto& rival = peer.answer;
      if (rival.announcement.kind != Said::recovering) continue;
      if (rival.announcement.member > identity_.member_id && yields(rival.url, tls)) continue;
      say(Said::yielding);
      world_.clock.pause(time_to_yield);
      executor_.require({other_recovery(rival.url)});
    }
  }

 private:
  // A node that has fallen silent may have stopped its etcd but not yet announced itself, and cannot hear this one.
  std::vector<PeerView> ask_others(const net::Tls& tls) {
    std::vector<PeerView> peers;
    const auto is_none_missing = [&] {
      bool is_missing = false;
      for (const auto& peer : peers = observe_voters(world_, others_, tls)) {
        const auto& answer = peer.answer;
        if (speaks(answer)) {
          add_once(heard_, answer.url);
        } else if (contains(heard_, answer.url)) {
          is_missing = true;
        }
      }
      return !is_missing;
    };
    poll_until(world_.clock, world_.events, "a voter that has fallen silent", time_to_come_back, is_none_missing,
               200ms);
    return peers;
  }

  void say(Said kind) {
    announcing_.clear();
    announcing_ = announce(world_, next_, {kind, identity_.member_id});
  }

  // A rival that falls silent may be about to start, so it has yielded only if it says so.
  bool yields(const net::Url& url, const net::Tls& tls) const {
    world_.events.step("waiting for " + url.host + ", where recover runs too, to give way");
    auto said = Said::recovering;
    Deadline silence(world_.clock, 1s);
    const auto is_decided = [&] {
      said = etcd::ask_peer(world_.network(), url, tls).announcement.kind;
      if (said != Said::none) silence = Deadline(world_.clock, 1s);
      return said == Said::yielding || (said == Said::none && silence.has_passed());
    };
    poll_until(world_.clock, world_.events, url.host + " to give way", executor_.timeout(), is_decided, 200ms);
    return said == Said::yielding;
  }

  std::string free_loopback_url(const char* certificate_flag) {
    net::Url url{next_.settings().has(certificate_flag) ? "https" : "http", "127.0.0.1", port_};
    while (!world_.system.bind_fault(url).empty() && url.port < 32000) ++url.port;
    port_ = static_cast<std::uint16_t>(url.port + 1);
    return url.str();
  }

  // An etcd that was stopped has applied all that it knew to be committed. Only its log tells for sure of a learner.
  std::optional<SnapshotView> with_committed_writes(const node::Data& data) {
    const etcd::MemberList list{0, etcd::read_stored_members(world_.files, data.database())};
    const auto* own = list.find(identity_.member_id);
    if (own == nullptr || own->is_learner || !etcd::has_applied_wal(world_.files, data.database(), data.wal_dir()))
      return replay_wal(data);
    world_.events.step("the database has every committed write");
    return observe_database(world_, data.database());
  }

  // Only etcd can apply its log, and it serves only with a quorum. So `force-new-cluster` runs once, on a copy, in an
  // etcd of its own that listens on loopback alone. Only its database is kept: after a power cut that may hold writes
  // which the flag drops from the log, and which members that join by the log would never get.
  std::optional<SnapshotView> replay_wal(const node::Data& data) {
    world_.events.step("copying the data");
    data.copy_to_salvage();
    const auto copy = next_.settings().get("data-dir") + data.salvage_dir().substr(data.directory().size());
    world_.events.step("applying the committed writes in the WAL to the copy");
    const auto forcing =
        world_.supervisor.start_helper(next_, {{"force-new-cluster", "true"},
                                               {"data-dir", copy},
                                               {"wal-dir", ""},
                                               {"listen-client-urls", free_loopback_url("cert-file")},
                                               {"listen-peer-urls", free_loopback_url("peer-cert-file")},
                                               {"listen-metrics-urls", ""},
                                               {"listen-client-http-urls", ""}});
    auto& helper = world_.supervisor.helper();
    const auto stop = [&] { helper.stop(forcing, supervisor::Service::Stop::for_good, executor_.timeout()); };
    StartingMember starting(world_, helper, forcing);
    try {
      starting.await_healthy(executor_.timeout());
    } catch (const supervisor::StartFailed& error) {
      // Only etcd reads a WAL to its end, and only that tells for sure whether the member was ever promoted.
      const bool is_learner = etcd::says_no_voter(error.log_line());
      if (!is_learner && !etcd::says_wal_damaged(error.log_line())) throw;
      world_.events.warn(is_learner ? "this member is a learner, and may be far behind; a snapshot may hold more"
                                    : error.what());
      stop();
      data.clear_salvage();
      return std::nullopt;
    }
    stop();
    auto salvaged = observe_database(world_, data.salvaged_database());
    if (salvaged.contents.revision < starting.status().revision && starting.status().revision > 1)
      throw Error("etcd has ended before it had written all of the copy", "run the command again");
    return salvaged;
  }

  Executor& executor_;
  const World& world_;
  member::Spec old_;
  etcd::Identity identity_;
  const RestorePlan& plan_;
  member::Spec next_;
  net::Urls others_;
  net::Urls heard_;
  std::uint16_t port_ = 23790;
  Announcing announcing_;
};

}  // namespace

std::unique_ptr<NewData> recovered_data(Executor& executor, const NodeView& node, const RestorePlan& plan,
                                        const std::vector<PeerView>& others) {
  return std::make_unique<RecoveredData>(executor, node, plan, others);
}

}  // namespace etcdboot::phases
