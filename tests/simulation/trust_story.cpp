// A cluster that revokes certificates and rotates its CA.
#include <fmt/core.h>

#include "lib/cluster/invite.hpp"
#include "lib/cluster/trust.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/pki/issue.hpp"
#include "lib/pki/store.hpp"
#include "tests/simulation/faults.hpp"
#include "tests/simulation/scenario.hpp"

namespace etcdboot::sim {
namespace {

using RecordStage = cluster::Trust::Stage;

constexpr const char* spare_invite = "/root/spare.invite";

class TrustStory {
 public:
  TrustStory(World& world, Operator& person, Faults& faults)
      : world_(world), random_(world.random), person_(person), faults_(faults), holder_(&world.nodes.front()) {
    for (auto& node : world_.nodes) {
      if (&node != holder_ && random_.percent(70)) node.disk.erase(pki::key_path(pki_folder, pki::Role::ca));
    }
    world_.invariants.watches_trust = true;
    person_.hands_out_ca = false;
  }

  void run() {
    if (random_.percent(80)) start();
    for (auto steps = 4 + random_.below(10); steps > 0 && !world_.verdict; --steps) {
      if (random_.percent(25)) faults_.strike_for_a_while(any_node());
      (this->*random_.weighted(moves()).make)();
      world_.await_commands();
      world_.write_as_client();
      if (random_.percent(50)) faults_.end_all();
      world_.scheduler.run_for(random_.between(0s, 12s));
    }
    faults_.end_all();
    if (!world_.verdict) repair(world_, person_);
    if (!world_.verdict) bring_to_an_end();
    if (!world_.verdict) check_end();
  }

 private:
  struct Move {
    std::size_t weight;
    void (TrustStory::*make)();
  };

  static const std::vector<Move>& moves() {
    static const std::vector<Move> all{{34, &TrustStory::go_round}, {8, &TrustStory::start},  {16, &TrustStory::finish},
                                       {7, &TrustStory::abort},     {9, &TrustStory::revoke}, {7, &TrustStory::join},
                                       {4, &TrustStory::renew},     {7, &TrustStory::tamper}, {3, &TrustStory::remove}};
    return all;
  }

  Node& any_node() { return world_.nodes[random_.below(world_.nodes.size())]; }
  Node& mostly_holder() { return random_.percent(85) ? *holder_ : any_node(); }

  std::vector<Node*> members() {
    std::vector<Node*> found;
    for (auto& node : world_.nodes) {
      if (node.pod() || node.has_journal()) found.push_back(&node);
    }
    return found;
  }

  static cluster::Trust copy_on(const Node& node) {
    return cluster::Trust::parse(node.disk.content(pki::trust_path(pki_folder))).value_or(cluster::Trust());
  }

  ProcessPointer launch(Node& node, Command command, std::size_t trap_chance = 30) {
    world_.power_on(node);
    if (command.verb.starts_with("certs") && random_.percent(6)) command.form = Command::Form::dry;
    auto process = world_.start(node, std::move(command));
    if (process->command.may_change() && random_.percent(trap_chance)) faults_.set_trap(*process, true);
    return process;
  }

  bool act(Node& node, Command command, std::size_t trap_chance = 30) {
    const auto process = launch(node, std::move(command), trap_chance);
    world_.await_commands();
    if (const auto copy = copy_on(node); copy.order != 0) add_once(seen_, copy.text);
    return process->has_succeeded() && process->command.may_change();
  }

  // The operator carries the pin from the node that has started. A kubelet may wait on an API server for over 20 s.
  Command apply(const Node& node) const {
    Command command{"apply", {"--timeout", "2m"}};
    const auto copy = copy_on(*holder_);
    if (copy.is_by_pin && &node != holder_) append(command.arguments, {"--ca-pin", pki::pin_of(copy.to)});
    return command;
  }

  void start() {
    const bool is_by_pin = random_.percent(20);
    const auto key = pki::key_path(pki_folder, pki::Role::ca);
    if (is_by_pin && !copy_on(*holder_).is_rotating() && random_.percent(50)) holder_->disk.erase(key);
    act(*holder_, {"certs rotate-ca start", is_by_pin ? Strings{"--by-pin"} : Strings()});
  }

  void finish() { act(mostly_holder(), {"certs rotate-ca finish"}); }
  void abort() { act(mostly_holder(), {"certs rotate-ca abort"}); }

  void go_round() {
    const bool is_by_timers = random_.percent(50);
    for (auto rounds = 1 + random_.below(3); rounds > 0 && !world_.verdict; --rounds) {
      for (auto* node : members()) {
        if (is_by_timers && node->is_on) launch(*node, {"maintain", {"--apply", "--timeout", "2m"}}, 15);
        if (!is_by_timers && random_.percent(90)) act(*node, apply(*node), 15);
        world_.scheduler.run_for(random_.percent(70) ? random_.between(0ms, 20ms) : random_.between(0s, 6s));
      }
      world_.await_commands();
    }
  }

  void renew() {
    launch(any_node(), {"certs renew"});
    world_.scheduler.run_for(random_.between(0s, 4s));
    if (holder_->is_on) launch(*holder_, {"maintain"});
  }

  bool invite(const Node& node) {
    Command command{"invite", {node.name, node.addresses.front(), node.name + "." + domain, "--file", spare_invite}};
    return act(*holder_, command, 0);
  }

  void revoke() {
    auto& victim = any_node();
    if (random_.percent(30)) {
      act(mostly_holder(), {"certs revoke", {victim.name}});
    } else if (invite(victim)) {
      const auto leaked = cluster::Invite::parse(holder_->disk.content(spare_invite), spare_invite);
      if (act(*holder_, {"certs revoke", {spare_invite}}))
        revoked_.push_back(leaked.ticket.value_or(cluster::Ticket()).client.certificate);
    }
  }

  void join() {
    auto* bare = first_where(world_.nodes, [](const Node& node) { return !node.pod() && !node.has_journal(); });
    if (bare == nullptr || !invite(*bare)) return;
    bare->disk.write(spare_invite, std::string(holder_->disk.content(spare_invite)));
    // The rotation may move on before the invite is used, or meanwhile.
    if (random_.percent(40)) go_round();
    if (random_.percent(30)) launch(*holder_, {random_.percent(50) ? "maintain" : "certs rotate-ca finish"}, 0);
    act(*bare, {"join", {"--control-plane", "--invite", spare_invite}}, 0);
  }

  void remove() {
    auto& victim = any_node();
    if (&victim == holder_ || !victim.pod()) return;
    const auto certificate = victim.disk.content(peer_certificate);
    if (act(*holder_, {"member remove", {"--revoke", victim.name}})) revoked_.push_back(certificate);
    if (!world_.invariants.is_voters(victim.wal())) world_.wipe(victim);
  }

  // Any etcd client can write this key.
  void tamper() {
    const auto leader = world_.raft.serving_leader();
    if (!leader || copy_on(*holder_).text != leader->state.get(cluster::trust_key).value) return;
    auto forged = copy_on(*holder_);
    const auto key = pki::make_key("ECDSA-P256");
    forged.order += 1000;
    forged.stage = random_.pick({RecordStage::trusting, RecordStage::issuing, RecordStage::finished});
    forged.is_by_pin = random_.percent(50);
    forged.from = holder_->disk.content(pki::certificate_path(pki_folder, pki::Role::ca));
    forged.to = stranger_ = pki::make_authority(key, world_.date(), 24h);
    forged.sign({key});
    const auto value = seen_.empty() || random_.percent(50) ? forged.text : random_.pick(seen_);
    world_.note(*leader->node, "a client overwrites the record of trust");
    ++world_.counts["trust record is overwritten"];
    world_.raft.propose(*leader, {Entry::Kind::erase, 0, 0, cluster::trust_key});
    if (random_.percent(80)) world_.raft.propose(*leader, {Entry::Kind::put, 0, 0, cluster::trust_key, value});
    world_.disturb();
  }

  // What the manual says, with no more faults.
  void bring_to_an_end() {
    bool aborts = !random_.percent(70);
    for (int round = 0; round < 7 && !world_.verdict; ++round) {
      for (auto* node : members()) world_.run(*node, apply(*node));
      const auto copy = copy_on(*holder_);
      if (copy.stage == RecordStage::issuing) {
        const auto last_word = world_.run(*holder_, {aborts ? "certs rotate-ca abort" : "certs rotate-ca finish"});
        aborts = aborts && !text::has(last_word->output, "has joined under the new CA");
      }
      if (!copy.is_rotating() && world_.run(*holder_, {"rollout wait", {"--timeout", "1s"}})->has_succeeded()) return;
    }
    const auto copy = copy_on(*holder_);
    world_.fail("a rotation comes to its end", std::string("it stays at the stage ") + copy.stage_name());
  }

  void check_end() {
    const auto copy = copy_on(*holder_);
    ++world_.counts[fmt::format("trust story ends at {}{}", copy.stage_name(), copy.is_by_pin ? ", by pin" : "")];
    for (auto* node : person_.serving_nodes()) {
      const auto etcd = node->kubelet.etcd();
      const auto tls = etcd->tls(etcd->pod->server_tls);
      const auto loaded = pki::pins_in(tls.authority);
      const auto wanted = pki::pin_of(copy.has_ended() ? copy.wanted() : person_.authority.certificate);
      if (contains(loaded, pki::pin_of(stranger_)))
        return world_.fail("a forged record is not acted on", node->name + " trusts its CA");
      if (!contains(loaded, wanted) || pki::same_authority(tls.authority, copy.former))
        return world_.fail("a dropped CA is refused everywhere",
                           fmt::format("{} has {} CAs", node->name, loaded.size()));
      for (const auto& certificate : revoked_) {
        ++world_.counts["trust story checks a revocation"];
        if (!pki::is_revoked(certificate, tls.revoked))
          return world_.fail("what is revoked is refused everywhere", node->name + " takes it");
      }
    }
    if (!world_.run(*holder_, {"config view"})->has_succeeded())
      world_.fail("the stored config stays readable", "`config view` fails");
  }

  World& world_;
  Random& random_;
  Operator& person_;
  Faults& faults_;
  /// The node that starts rotations, and so has each new key.
  Node* holder_;
  /// Records that a client could have kept.
  Strings seen_;
  Strings revoked_;
  std::string stranger_;
};

}  // namespace

void tell_trust_story(World& world, Operator& person, Faults& faults) { TrustStory(world, person, faults).run(); }

}  // namespace etcdboot::sim
