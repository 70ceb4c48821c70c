#include "phases/operations/recovered_data.hpp"

#include "lib/cluster/membership.hpp"
#include "lib/etcd/log.hpp"
#include "phases/observe/credentials.hpp"
#include "phases/operations/announce.hpp"
#include "phases/operations/restored_data.hpp"
#include "phases/operations/waits.hpp"

namespace etcdboot::phases {
namespace {

using Said = etcd::Announcement::Kind;

// Long enough for the other node to hear it, though each of its questions may wait for a silent member.
constexpr auto time_to_yield = 6s;
constexpr auto time_to_come_back = 10s;

class RecoveredData : public NewData {
 public:
  RecoveredData(Executor& executor, const NodeView& node, const render::Plan& plan, net::Urls others)
      : executor_(executor),
        world_(executor.world),
        old_(node.require_member()),
        identity_(node.identity),
        plan_(plan),
        next_(plan.member()),
        others_(std::move(others)) {}

  void stage() override {
    world_.events.step("stopping etcd, and copying its data");
    world_.supervisor.member().stop(old_, supervisor::Service::Stop::for_now, executor_.timeout());
    say(Said::recovering);
    check_again();
    const node::Data data(world_.files, next_);
    if (data.wal().kind != etcd::Wal::Kind::written) return rebuild_from_database(data);
    data.copy_to_staging();
    try {
      force_new_cluster(data);
    } catch (const supervisor::StartFailed& error) {
      // Only etcd reads a WAL to its end, and only that tells for sure whether the member was ever promoted.
      const bool is_learner = etcd::says_no_voter(error.what());
      if (!is_learner && !etcd::blames_wal(error.what())) throw;
      world_.events.warn(is_learner ? "this member is a learner, and may be far behind; a snapshot may hold more"
                                    : error.what());
      world_.supervisor.helper().stop({}, supervisor::Service::Stop::for_good, executor_.timeout());
      data.clear_staging();
      rebuild_from_database(data);
    }
  }

  // Each node speaks before it listens, so of two at least one hears the other.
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
  // One that has fallen silent may be between its etcd and its announcement, and unable to hear this node.
  std::vector<PeerView> ask_others(const net::Tls& tls) {
    std::vector<PeerView> peers;
    const auto is_none_missing = [&] {
      bool is_missing = false;
      for (const auto& peer : peers = observe_voters(world_, others_, tls)) {
        const auto& answer = peer.answer;
        if (answer.fault.empty() || answer.announcement.kind != Said::none) {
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

  void rebuild_from_database(const node::Data& data) {
    world_.events.step("recovering the database alone, which may lack the very last writes");
    restored_data(executor_, observe_snapshot(world_, data.database(), false), plan_, [] {})->stage();
  }

  void say(Said kind) {
    announcing_.clear();
    announcing_ = announce(world_, next_, {kind, identity_.member_id});
  }

  // A rival that falls silent may be about to start, so only its own word counts.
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

  // A member that is listed under its SRV target keeps that name, which outlasts this machine.
  bool is_reached_at(const net::Urls& listed) const {
    const auto advertised = next_.peer_urls();
    if (net::same_urls(listed, advertised)) return true;
    return covers_hosts(credentials_of(world_, next_).peer.certificate, listed) &&
           world_.resolver.resolve_hosts({listed, advertised}).same_peers(listed, advertised).is_yes();
  }

  void drop_learner(etcd::Client& client, const etcd::Member& learner) const {
    try {
      cluster::remove_member(client, learner.id, executor_.timeout());
    } catch (const etcd::Failure& failure) {
      if (failure.cause() != etcd::Cause::denied) throw;
      world_.events.warn("the learner " + learner.whereabouts() + " stays in the member list: " + failure.what());
    }
  }

  // `force-new-cluster` runs once, on the staged copy, in an etcd of its own that listens on loopback alone. So the
  // flag is never the member's, and no client writes to data that may yet be dropped.
  void force_new_cluster(const node::Data& data) {
    const auto staging = next_.settings().get("data-dir") + data.staging_dir().substr(data.directory().size());
    const auto forcing = world_.supervisor.as_helper(next_, {{"force-new-cluster", "true"},
                                                             {"data-dir", staging},
                                                             {"wal-dir", ""},
                                                             {"listen-client-urls", free_loopback_url("cert-file")},
                                                             {"listen-peer-urls", free_loopback_url("peer-cert-file")},
                                                             {"listen-metrics-urls", ""},
                                                             {"listen-client-http-urls", ""}});
    auto& helper = world_.supervisor.helper();
    world_.events.step("dropping the other members from the copy");
    helper.start(forcing);
    StartingMember starting(world_, helper, forcing);
    starting.await_healthy(executor_.timeout());
    auto& client = starting.client();
    auto members = etcd::retrying(client, executor_.timeout(), [&] { return client.last_known_members(); }).members;
    // Before 3.5.25 and 3.6.6, the learners in the last raft snapshot are kept.
    for (const auto& member : members) {
      if (member.is_learner) drop_learner(client, member);
    }
    std::erase_if(members, [](const etcd::Member& member) { return member.is_learner; });
    if (members.size() != 1)
      throw Error("etcd has kept other members in spite of force-new-cluster", "restore a snapshot instead");
    if (!is_reached_at(members.front().peer_urls))
      cluster::update_peer_urls(client, members.front().id, next_.peer_urls(), executor_.timeout());
    try {
      // The lock's holder is gone. And a write makes etcd sync its log, with all that came before.
      etcd::retrying(client, executor_.timeout(), [&] { client.erase(cluster::lock_key); });
    } catch (const etcd::Failure& failure) {
      if (failure.cause() != etcd::Cause::denied && !failure.is_alarm()) throw;
    }
    helper.stop(forcing, supervisor::Service::Stop::for_good, executor_.timeout());
  }

  Executor& executor_;
  const World& world_;
  member::Spec old_;
  etcd::Identity identity_;
  const render::Plan& plan_;
  member::Spec next_;
  net::Urls others_;
  net::Urls heard_;
  std::uint16_t port_ = 23790;
  Announcing announcing_;
};

}  // namespace

std::unique_ptr<NewData> recovered_data(Executor& executor, const NodeView& node, const render::Plan& plan,
                                        net::Urls others) {
  return std::make_unique<RecoveredData>(executor, node, plan, std::move(others));
}

}  // namespace etcdboot::phases
