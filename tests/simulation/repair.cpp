// The end of each story: an operator who does what etcdboot's messages say.
#include <fmt/core.h>

#include <set>

#include "lib/doc/json.hpp"
#include "tests/simulation/faults.hpp"
#include "tests/simulation/scenario.hpp"

namespace etcdboot::sim {
namespace {

using Choice = std::optional<Command>;

constexpr const char* other_founders = "--ignore-preflight-errors=WrongFounders";
constexpr const char* newest_volume = "--ignore-preflight-errors=OldVolume";
constexpr const char* apply_where_moved = "apply where it has moved";

/// One command that a message names, and the node that printed it.
struct Advice {
  Node* node;
  std::string line;
};

void collect_text(const doc::Value& value, std::string& text) {
  text += value.str() + "\n";
  for (const auto& item : value.items()) collect_text(item, text);
  for (const auto& entry : value.entries()) collect_text(entry.value, text);
}

/// The commands in backticks, less the program's name.
Strings advice_of(const Process& process) {
  const auto json = doc::parse_json(process.output).value_or(doc::Value());
  std::string all;
  for (const auto* key : {"errors", "warnings"}) collect_text(json[key], all);
  Strings lines;
  const auto pieces = text::split(all, '`');
  for (std::size_t i = 1; i < pieces.size(); i += 2) {
    if (pieces[i].starts_with("etcdboot ")) add_once(lines, pieces[i].substr(9));
  }
  const auto& command = process.command;
  if (text::has(all, std::string("pass ") + other_founders)) add_once(lines, std::string("init ") + other_founders);
  if (text::has(all, std::string("pass ") + newest_volume))
    lines.insert(lines.begin(), std::string("up ") + newest_volume);
  if (text::has(all, "if it has moved")) lines.insert(lines.begin(), apply_where_moved);
  for (const auto* flag : {"--replace", "--local"}) {
    if (text::has(all, std::string("pass ") + flag)) add_once(lines, command.verb + " " + flag);
  }
  if (text::has(all, "command again") || text::has(all, "it again"))
    add_once(lines, command.verb + " " + text::join(command.arguments, " "));
  return lines;
}

class Repair {
 public:
  Repair(World& world, Operator& person) : world_(world), person_(person), cluster_(world.invariants.cluster()) {}

  void run() {
    constexpr int most_rounds = 12;
    constexpr int most_idle_rounds = 3;
    for (int round = 0; round < most_rounds && idle_rounds_++ < most_idle_rounds && !world_.verdict; ++round) {
      wait_for_rest();
      if (is_lost()) return world_.fail("", "no data and no snapshot left");
      tried_.clear();
      if (trouble().empty() && is_called_healthy()) return;
      consult();
    }
    if (have_lost_each_other()) world_.fail("", "voters without names that moved, and lost each other");
    world_.fail("the advice leads to a healthy cluster", trouble().empty() ? "`status` fails" : trouble());
  }

 private:
  // What stands although every member serves ends by a pass or an apply on each. A CA key that is really gone does not.
  bool is_called_healthy() {
    const auto nodes = person_.serving_nodes();
    const auto has_key = [](const Node* node) { return node->disk.has(std::string(pki_folder) + "/etcd/ca.key"); };
    const Command status{
        "status", std::ranges::any_of(nodes, has_key) ? Strings() : Strings{"--ignore-preflight-errors=NoKeyHolder"}};
    const auto first = world_.run(*nodes.front(), status);
    if (first->has_succeeded()) return true;
    Command repair{text::has(first->output, "StillAccepted") ? "apply" : "maintain", {"--timeout", "2m"}};
    if (const auto pin = text::cut(first->output, "--ca-pin sha256:"); pin.found && repair.verb == "apply")
      append(repair.arguments, {"--ca-pin", "sha256:" + pin.after.substr(0, 64)});
    for (auto* node : nodes) world_.run(*node, repair);
    return trouble().empty() && world_.run(*nodes.front(), status)->has_succeeded();
  }

  // No command clears another host's lock, so the operator does that with etcdctl.
  void wait_for_rest() {
    const auto is_at_rest = [&] {
      return std::ranges::none_of(world_.nodes, [](const Node& node) { return node.kubelet.is_busy(); });
    };
    world_.scheduler.run_until(1min, is_at_rest);
    world_.scheduler.run_for(3s);
    if (!trouble().empty()) world_.scheduler.run_for(45s);
    const auto leader = world_.raft.serving_leader();
    if (leader && leader->state.leases.contains(foreign_lease))
      world_.raft.propose(*leader, {Entry::Kind::revoke, foreign_lease});
  }

  static bool is_damaged(const Node& node) {
    return !node.wal() || !is_database(node.disk.content(node.data_dir() + "/member/snap/db"));
  }

  bool has_sound_data(const Node& node) const {
    const auto wal = node.wal();
    if (!wal || is_damaged(node)) return false;
    if (cluster_.history == 0) return !wal->log.empty();
    return world_.invariants.is_voters(wal) && wal->committed_state().is_voter(wal->member_id);
  }

  bool is_former_member(const Node& node) const {
    const auto pod = node.pod();
    if (node.has_journal() || !world_.raft.serving_leader()) return false;
    const auto history = node.wal().value_or(Wal()).committed_state().history;
    // A removed member exits once it hears of that. One that reaches nobody, or cannot start, never does.
    const auto etcd = node.etcd();
    const bool is_unaware = etcd && cluster_.removed.contains(etcd->member_id) && world_.now() - etcd->started_at > 30s;
    const auto is_own = [&](const Member& member) { return member.name == pod->name; };
    if (pod && is_damaged(node) && std::ranges::none_of(cluster_.members, is_own)) return true;
    return history != 0 && (history != cluster_.history || is_unaware);
  }

  std::size_t sound_voters() const {
    return static_cast<std::size_t>(
        std::ranges::count_if(world_.nodes, [&](const Node& node) { return has_sound_data(node); }));
  }

  bool is_moved_voter(const Node& node) const {
    const auto pod = node.pod();
    const auto is_here = [&](const Member& member) {
      return world_.address_of(member.peer_urls.front().host) == world_.address_of(pod->peer_urls.front().host);
    };
    const auto listed = cluster_.history != 0 ? cluster_ : node.wal().value_or(Wal()).committed_state();
    return has_sound_data(node) && pod && std::ranges::none_of(listed.members, is_here);
  }

  std::size_t moved_voters() const {
    return static_cast<std::size_t>(
        std::ranges::count_if(world_.nodes, [&](const Node& node) { return is_moved_voter(node); }));
  }

  // Voters that are listed by address cannot find each other once they move without a quorum, or all that one knows do.
  bool have_lost_each_other() const {
    const auto is_adrift = [&](const Node& node) {
      const auto etcd = node.etcd();
      return is_moved_voter(node) && etcd && etcd->streams.empty();
    };
    return (!world_.raft.serving_leader() && moved_voters() > 1) || std::ranges::any_of(world_.nodes, is_adrift);
  }

  // Whether this node's etcd lists the other under an address where that no longer listens.
  bool has_lost_track(const Node& node, const Node& other) const {
    const auto etcd = node.etcd();
    const auto others = other.kubelet.etcd();
    if (!etcd || !others) return false;
    return std::ranges::any_of(etcd->known_members(), [&](const Member& member) {
      const auto& url = member.peer_urls.front();
      return member.id == others->member_id && url.ip() && !world_.etcd_at(other, url);
    });
  }

  // Two that have lost track of each other cannot vote for each other, and only a quorum could tell them.
  bool is_majority_apart() const {
    if (sound_voters() != cluster_.majority()) return false;
    return std::ranges::any_of(world_.nodes, [&](const Node& a) {
      return has_sound_data(a) && std::ranges::any_of(world_.nodes, [&](const Node& b) {
               return &a != &b && has_sound_data(b) && has_lost_track(a, b) && has_lost_track(b, a);
             });
    });
  }

  bool is_all_corrupt() const {
    return std::ranges::all_of(cluster_.members,
                               [&](const Member& member) {
                                 return member.is_learner || cluster_.alarms.contains({member.id, corrupt_alarm});
                               }) &&
           !cluster_.alarms.empty();
  }

  bool is_lost() const {
    const auto may_bring_data_back = [&](const Node& node) {
      return node.has_journal() && (cluster_.history == 0 || !text::has(node.disk.content(journal_file), R"("init")"));
    };
    return (sound_voters() == 0 || is_all_corrupt()) && person_.snapshot.empty() &&
           std::ranges::none_of(world_.nodes, may_bring_data_back);
  }

  std::string trouble_on(const Node& node) const {
    const auto etcd = node.etcd();
    if (node.has_journal()) return "has unfinished work";
    if (node.kubelet.lacks_api_server()) return "has no API server";
    if (!node.pod()) return has_sound_data(node) ? "has a voter's data and no manifest" : "";
    if (!etcd || !etcd->is_ready || !world_.raft.is_in_quorum(*etcd)) return "has a manifest, and does not serve";
    if (!cluster_.is_voter(etcd->member_id) || world_.invariants.has_ended(*etcd)) return "is no voter";
    if (world_.has_expired(node)) return "has expired certificates";
    return node.pod()->is_sealed() || cluster_.members.size() == 1 ? "" : "is not sealed";
  }

  std::string trouble() const {
    for (const auto& node : world_.nodes) {
      if (const auto what = trouble_on(node); !what.empty()) return node.name + " " + what;
    }
    if (!world_.raft.serving_leader()) return "there is no quorum";
    if (person_.serving_nodes().size() < cluster_.members.size()) return "a member does not serve";
    if (cluster_.downgrade != 0) return "a downgrade is enabled";
    return cluster_.alarms.empty() ? "" : "an alarm is raised";
  }

  // `doctor` and `status` on each node that is not well, and on one that is.
  void consult() {
    std::vector<Node*> nodes;
    for (auto& node : world_.nodes) {
      if (!trouble_on(node).empty()) nodes.push_back(&node);
    }
    if (const auto serving = person_.serving_nodes(); !serving.empty()) add_once(nodes, world_.random.pick(serving));
    for (auto* node : nodes) {
      for (int lines = 0; lines < 3 && !world_.verdict && follow_run_line(world_, person_, *node); ++lines)
        wait_for_rest();
    }
    // With no member left there is no one to ask, and the manual says to restore.
    if (nodes.empty()) follow({&world_.nodes.front(), "snapshot restore"}, 0);
    for (auto* node : nodes) {
      // `recover`, `snapshot restore` and `member remove` have told the operator to reset each former member.
      if (is_former_member(*node)) follow({node, "reset --local"}, 0);
    }
    for (auto* node : nodes) {
      // A move of the data by hand ends with an apply.
      if (!node->pod() && !node->has_journal() && node->data_dir() == data_dirs.back()) follow({node, "apply"}, 0);
      if (!world_.verdict && !trouble().empty()) follow({node, "status"}, 0);
    }
    if (trouble().empty() && !nodes.empty()) follow({nodes.back(), "status"}, 0);
  }

  /// Whether a command has succeeded.
  bool follow(const Advice& advice, int depth) {
    auto* node = advice.node;
    auto command = world_.verdict || depth > 4 ? Choice() : interpret(advice.line, node);
    if (!command) return false;
    const auto identity =
        fmt::format("{} {} {} {}", node->name, command->verb, command->is_local(),
                    command->verb == "member remove" ? advice.line
                    : command->has("--replace") || command->has(other_founders) || command->has(newest_volume) ? "r"
                                                                                                               : "");
    if (!tried_.insert(identity).second) return false;
    const bool renders = command->refounds() || contains(Strings{"apply", "join", "up"}, command->verb);
    if (const auto good = std::string(crashing_flag) + "=5";
        renders && person_.has_uploaded_bad_flag && !command->has(good))
      append(command->arguments, {"--etcd-arg", good});
    if (command->refounds()) person_.destroy_unreachable({node});
    if (command->verb == "init" || command->verb == "up") start_missing_founders(*node, command->verb);
    const auto process = world_.run(*node, *command);
    world_.await_commands();
    if (process->has_succeeded() && command->verb != "status") {
      idle_rounds_ = 0;
      return true;
    }
    return std::ranges::any_of(advice_of(*process), [&](const std::string& line) {
      return follow({node, line}, depth + 1);
    });
  }

  bool is_missing_founder(const Node& node) const { return node.index < person_.founding().founders && !node.pod(); }

  // Founders run init or up at the same time.
  void start_missing_founders(const Node& besides, const std::string& verb) {
    std::vector<std::pair<Node*, Choice>> commands;
    for (auto& node : world_.nodes) {
      if (&node != &besides && is_missing_founder(node))
        commands.emplace_back(&node, verb == "up" ? person_.up(node) : person_.init(node));
    }
    for (const auto& [node, command] : commands) {
      if (command) world_.start(*node, *command);
    }
  }

  Choice vouch_for_volume(Node& node) {
    auto command = person_.up(node);
    if (command) command->arguments.emplace_back(newest_volume);
    return command;
  }

  Choice init(bool accepts_members, Node*& node) {
    auto* missing = first_where(world_.nodes, [&](const Node& each) { return is_missing_founder(each); });
    if (missing != nullptr && !node->has_journal()) node = missing;
    auto command = person_.init(*node);
    if (command && accepts_members) command->arguments.emplace_back(other_founders);
    return command;
  }

  // The operator knows which of their own flags were bad, and where the data and the address are.
  Choice mended_apply(Node& node, bool is_local) {
    Command command{"apply", is_local ? Strings{"--local"} : Strings()};
    const auto pod = node.pod();
    if (!has_sound_data(node) && !node.has_journal() && !node.kubelet.lacks_api_server()) return std::nullopt;
    if (pod && pod->crashes) append(command.arguments, {"--etcd-arg", std::string(crashing_flag) + "=5"});
    if (pod && pod->is_mute) append(command.arguments, {"--etcd-arg", std::string(muting_flag) + "=1572864"});
    if (pod && !pod->unknown_flag.empty()) append(command.arguments, {"--forget", pod->unknown_flag});
    if (const std::string moved(data_dirs.back()); node.disk.has(moved + "/member"))
      append(command.arguments, {"--etcd-arg", "data-dir=" + moved});
    return person_.with_certificates(node, command);
  }

  Choice upload_present_minor(Node*& node) {
    const auto serving = person_.serving_nodes();
    const auto runs_old_minor = [](const Node* each) {
      return text::has(each->disk.content(member_manifest), "etcd:3.5.");
    };
    if (serving.empty() || !std::ranges::all_of(serving, runs_old_minor)) return std::nullopt;
    node = serving.front();
    return person_.upload_image(*node, "3.5.32-0");
  }

  Node* first_node(const std::function<bool(const Node&)>& test, Node* preferred) {
    return test(*preferred) ? preferred : first_where(world_.nodes, test);
  }

  Choice remove_if_dead(const std::string& name_or_id, Node*& node) {
    const auto serving = person_.serving_nodes();
    const auto* member = first_where(cluster_.members, [&](const Member& each) {
      return each.name == name_or_id || fmt::format("{:x}", each.id) == name_or_id;
    });
    const auto is_dead = [&](const Member& each) {
      return std::ranges::none_of(world_.nodes, [&](const Node& host) {
        return has_sound_data(host) && host.wal().value_or(Wal()).member_id == each.id;
      });
    };
    const auto is_alarmed = [&](const auto& alarm) { return fmt::format("{:x}", alarm.first) == name_or_id; };
    if (!serving.empty() && std::ranges::any_of(cluster_.alarms, is_alarmed) &&
        (member == nullptr || cluster_.alarms.contains({member->id, corrupt_alarm}))) {
      node = serving.front();
      return Command{"member remove", {name_or_id}};
    }
    if (member == nullptr) member = first_where(cluster_.members, is_dead);
    if (serving.empty() || member == nullptr || !is_dead(*member)) return std::nullopt;
    node = serving.front();
    return Command{"member remove", {fmt::format("{:x}", member->id)}};
  }

  /// The command that a line of advice means, and its node. Advice that destroys comes with a condition, such as that
  /// a member is lost for good, and is taken only if that holds.
  Choice interpret(const std::string& line, Node*& node) {
    const auto words = text::words(line);
    const auto& verb = words.at(0);
    const bool is_unfinished = node->has_journal();
    const bool has_quorum = world_.raft.serving_leader() != nullptr;
    const bool is_majority_lost = !has_quorum && (sound_voters() < cluster_.majority() ||
                                                  moved_voters() == sound_voters() || is_majority_apart());
    if (verb == "status" || verb == "defrag" || line == "rollout cancel-downgrade" || line == "member start")
      return Command{verb == "rollout" || verb == "member" ? line : verb};
    if (verb == "maintain") {
      for (auto* each : person_.serving_nodes()) {
        if (each != node) world_.run(*each, {verb});
      }
      return Command{verb};
    }
    if (line == apply_where_moved) node = first_node([&](const Node& each) { return is_moved_voter(each); }, node);
    if (node == nullptr) return std::nullopt;
    if (verb == "apply") return mended_apply(*node, contains(words, "--local"));
    if (line == "init phase seal") return Command{line};
    if (verb == "up" && contains(words, newest_volume))
      return has_sound_data(*node) ? vouch_for_volume(*node) : Choice();
    if (verb == "up") return person_.up(*node);
    if (line == "config upload" && has_quorum) return upload_present_minor(node);
    if (verb == "init") return init(contains(words, other_founders), node);
    if (verb == "join" && (is_unfinished || (has_quorum && !has_sound_data(*node))))
      return person_.join(*node, contains(words, "--replace"));
    if (line.starts_with("member remove")) return remove_if_dead(words.back(), node);
    if (verb == "reset" &&
        (!has_sound_data(*node) || (is_unfinished && !contains(words, "--local")) || cluster_.history == 0))
      return Command{"reset", contains(words, "--local") ? Strings{"--local"} : Strings()};
    if (verb == "certs") {
      node = first_node([&](const Node& each) { return world_.has_expired(each); }, node);
      return node == nullptr ? Choice() : person_.with_certificates(*node, {"certs renew"});
    }
    if (verb == "recover" && !has_quorum && moved_voters() < sound_voters() && is_majority_apart())
      ++world_.counts["advice to recover, as the last majority has lost track of itself"];
    if (verb == "recover" && is_majority_lost && sound_voters() > 0)
      node = first_node([&](const Node& each) { return has_sound_data(each); }, node);
    if (verb == "recover" && (is_majority_lost || is_unfinished)) return Command{"recover"};
    if (line.starts_with("snapshot restore") &&
        ((!has_quorum && sound_voters() == 0) || is_unfinished || is_all_corrupt()))
      return person_.restore(*node);
    return std::nullopt;
  }

  World& world_;
  Operator& person_;
  const State& cluster_;
  std::set<std::string> tried_;
  /// In a row, with no command that succeeded.
  int idle_rounds_ = 0;
};

}  // namespace

void repair(World& world, Operator& person) { Repair(world, person).run(); }

}  // namespace etcdboot::sim
