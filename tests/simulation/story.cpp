// The usual story: commands of every kind, on any node, among faults.

#include <fmt/core.h>

#include "tests/simulation/faults.hpp"
#include "tests/simulation/scenario.hpp"

namespace etcdboot::sim {
namespace {

using Form = Command::Form;
using Choice = std::optional<Command>;

/// Picks what happens next.
class Story {
 public:
  Story(World& world, Operator& person, Faults& faults)
      : world_(world), random_(world.random), person_(person), faults_(faults) {}

  void found() {
    const auto found_by = random_.percent(50) ? &Story::init : &Story::up;
    for (auto& node : world_.nodes) {
      const auto init = random_.percent(92) ? (this->*found_by)(node) : Choice();
      if (!init) continue;
      if (random_.percent(15)) faults_.strike(node);
      launch(node, *init, 35);
      world_.scheduler.run_for(random_.between(0s, 4s));
    }
    finish_step();
  }

  void step() {
    if (cut_short_ && random_.percent(85)) return follow_up();
    auto& node = any_node();
    const auto kind = random_.below(100);
    if (kind < 7 && node.etcd()) return lose_quorum(node);
    if (kind < (person_.founding().founders > 1 ? 15 : 8)) return wipe_founders();
    if (kind >= (person_.founding().founders > 1 ? 65 : 88)) return boot_all();
    if (kind < 26) return run_timers();
    if (kind < 33) return change_minor();
    if (kind < 36) return undelete(node);
    if (kind < 41) return work_on_hosts(node);
    if (random_.percent(45)) faults_.strike(node);
    if (random_.percent(12)) faults_.strike(node);
    if (random_.percent(50)) world_.scheduler.run_for(random_.between(0s, 8s));
    act(node, choose(node));
  }

  /// One command of any kind, or a round of timers, with no fault.
  void quiet_step() {
    auto& node = any_node();
    if (random_.percent(15)) return run_timers();
    if (random_.percent(5)) return undelete(node);
    if (random_.percent(6)) return work_on_hosts(node);
    // These hosts have no systemd, so the timer's units go into a copy.
    if (random_.percent(10)) {
      for (const auto* verb : {"timer enable", "timer disable"}) act(node, Command{verb, {"--rootfs", copy_root}});
    }
    if (random_.percent(5) && node.etcd()) return act(node, cancel_downgrade(node));
    if (random_.percent(5)) return change_minor();
    if (random_.percent(8)) return act(node, Command{"certs issue", {"client", "--dir", "/root/client"}});
    if (random_.percent(8) && node.etcd()) return lose_quorum(node);
    act(node, choose(node));
  }

 private:
  struct Action {
    std::size_t weight;
    Choice (Story::*choose)(Node&);
  };

  Node& any_node() { return world_.nodes[random_.below(world_.nodes.size())]; }

  Choice init(Node& node) { return person_.init(node); }
  Choice up(Node& node) { return person_.up(node); }
  Choice join(Node& node) { return person_.join(node, false); }
  Choice replace(Node& node) { return person_.join(node, true); }
  Choice restore(Node& node) {
    auto command = person_.restore(node);
    if (command && !node.disk.list(backup_folder).empty() && random_.percent(70)) {
      ++world_.counts["the store's latest is to be restored"];
      command->arguments.front() = "latest";
    }
    return command;
  }
  Choice renew(Node& node) {
    if (random_.percent(30)) faults_.jump_clock(node);
    return person_.with_certificates(node, {"certs renew"});
  }
  Choice recover(Node& /*node*/) { return Command{"recover"}; }
  Choice status(Node& /*node*/) { return Command{"status"}; }
  Choice doctor(Node& /*node*/) { return Command{"doctor"}; }
  Choice maintain(Node& /*node*/) {
    return Command{"maintain", random_.percent(85) ? Strings{"--stay", "--apply"} : Strings()};
  }
  Choice save(Node& /*node*/) { return Command{"snapshot save", {snapshot_file}}; }
  Choice defrag(Node& /*node*/) { return Command{"defrag", random_.percent(30) ? Strings{"--compact"} : Strings()}; }

  Choice apply(Node& /*node*/) {
    const auto good = fmt::format("snapshot-count={}", 1000 * (1 + random_.below(3)));
    const auto flag = random_.percent(60) ? good
                                          : random_.pick<std::string>({fmt::format("{}={}", crashing_flag, bad_value),
                                                                       fmt::format("{}={}", muting_flag, bad_value),
                                                                       "no-such-flag=1", "data-dir=/mnt/etcd", ""});
    Command command{"apply", flag.empty() ? Strings() : Strings{"--etcd-arg", flag}};
    if (flag.starts_with("no-such")) append(command.arguments, {"--ignore-preflight-errors", "UnknownFlag"});
    if (random_.percent(15)) command.arguments.emplace_back("--local");
    if (random_.percent(15)) command.arguments.emplace_back("--restart");
    return command;
  }

  // The old address stays, or is gone already.
  Choice move_address(Node& node) {
    if (!world_.srv_records.empty()) return std::nullopt;
    const auto pod = node.pod();
    const auto address = node.own_addresses.at(pod && pod->peer_urls.front().host == node.own_addresses[0] ? 1 : 0);
    add_once(node.addresses, address);
    auto command = person_.with_certificates(node, {"apply", {"--advertise-address", address}});
    if (random_.percent(30)) {
      world_.note(node, "keeps only the address " + address);
      node.addresses = {address};
      world_.disturb();
      world_.raft.reconnect();
    }
    return command;
  }

  // By hand, as the manual says.
  Choice move_data(Node& node) {
    const auto pod = node.pod();
    if (!pod || node.has_journal() || !node.kubelet.works() || pod->data_dir != data_dirs.front()) return std::nullopt;
    const std::string target(data_dirs.back());
    if (!node.wal() || node.disk.has(target + "/member")) return std::nullopt;
    world_.note(node, "its manifest is taken away, and its data moved to " + target);
    node.disk.erase(member_manifest);
    node.kubelet.notice();
    world_.scheduler.run_until(1min, [&] { return !node.kubelet.is_busy(); });
    node.disk.make_folders(target);
    node.disk.rename(pod->data_dir + "/member", target + "/member");
    node.disk.sync(target);
    world_.disturb();
    moves_.emplace_back(&node, pod);
    return Command{"apply", {"--etcd-arg", "data-dir=" + target}};
  }

  // Where apply has not taken the move up, the operator takes it back.
  void undo_moves() {
    const auto moved = std::string(data_dirs.back()) + "/member";
    for (const auto& [node, pod] : std::exchange(moves_, {})) {
      if (node->pod() || node->has_journal() || !node->disk.has(moved)) continue;
      world_.note(*node, "its data and manifest are put back");
      node->disk.rename(moved, pod->data_dir + "/member");
      node->disk.sync(pod->data_dir);
      node->disk.write(member_manifest, pod->text);
      node->kubelet.notice();
    }
  }

  Choice change_image(Node& node) {
    const auto tag = random_.pick<std::string>({"3.5.32-0", "3.5.32-0", "3.6.5-0", "3.6.5-0", missing_tag});
    auto upload = person_.upload_image(node, tag);
    if (tag != missing_tag) {
      world_.run(node, upload);
      return apply(node);
    }
    return Command{"apply", upload.arguments};
  }

  // Someone else may have enabled one.
  Choice cancel_downgrade(Node& /*node*/) {
    const auto leader = world_.raft.serving_leader();
    if (leader && leader->state.minor >= 6 && leader->state.downgrade == 0) {
      world_.note(*leader->node, "a downgrade is enabled by hand");
      world_.raft.propose(*leader, {Entry::Kind::downgrade, leader->state.minor - 1});
      if (!world_.rehearses) world_.disturb();
    }
    return world_.rehearses || random_.percent(50) ? Choice(Command{"rollout cancel-downgrade"}) : std::nullopt;
  }

  Choice upload(Node& /*node*/) {
    return Command{"config upload", {"--etcd-arg", fmt::format("max-snapshots={}", 2 + random_.below(3))}};
  }

  Choice reset(Node& /*node*/) {
    Command command{"reset"};
    if (random_.percent(30)) command.arguments.emplace_back("--local");
    if (random_.percent(20)) command.arguments.emplace_back(random_.pick({"--keep-ca", "--purge"}));
    return command;
  }

  Choice remove(Node& /*node*/) {
    const auto& members = world_.invariants.cluster().members;
    if (members.empty()) return std::nullopt;
    return Command{"member remove", {fmt::format("{:x}", random_.pick(members).id)}};
  }

  Choice choose(Node& node) {
    static const std::vector<Action> on_member{
        {26, &Story::apply}, {7, &Story::move_address}, {2, &Story::move_data}, {12, &Story::change_image},
        {12, &Story::reset}, {8, &Story::remove},       {4, &Story::defrag},    {5, &Story::renew},
        {3, &Story::upload}, {2, &Story::save},         {8, &Story::restore},   {7, &Story::recover},
        {4, &Story::status}, {5, &Story::init},         {2, &Story::join},      {5, &Story::replace},
        {8, &Story::up},     {3, &Story::doctor},       {5, &Story::maintain},  {3, &Story::cancel_downgrade}};
    static const std::vector<Action> on_bare_host{{60, &Story::join},   {18, &Story::replace}, {12, &Story::init},
                                                  {4, &Story::restore}, {3, &Story::reset},    {1, &Story::apply},
                                                  {25, &Story::up}};
    if (!node.is_on) world_.power_on(node);
    const auto& actions = node.pod() || node.has_journal() ? on_member : on_bare_host;
    auto command = (this->*random_.weighted(actions).choose)(node);
    if (command && !command->only_looks() && command->verb != "snapshot save") choose_form(node, *command);
    return command;
  }

  void choose_form(Node& node, Command& command) {
    const auto kind = random_.below(100);
    if (kind < 8) command.form = Form::dry;
    if (kind >= 8 && kind < 11) command.form = Form::rooted;
    if (kind >= 11 && kind < (node.has_journal() ? 35 : 18) && command.may_ask()) command.form = Form::unconfirmed;
    if (kind < 95 || (command.verb != "reset" && command.verb != "apply")) return;
    const auto* document = command.verb == "reset" ? "ResetConfiguration" : "InitConfiguration";
    node.disk.write("/root/dry.yaml",
                    fmt::format("apiVersion: kubeadm.k8s.io/v1beta4\nkind: {}\ndryRun: true\n", document));
    append(command.arguments, {"--config", "/root/dry.yaml"});
    command.form = Form::dry_by_config;
  }

  void launch(Node& node, const Command& command, std::size_t trap_chance) {
    if (!node.is_on) return;
    const auto process = running_.emplace_back(world_.start(node, command));
    if (command.may_change() && random_.percent(trap_chance)) faults_.set_trap(*process, command.refounds());
  }

  void act(Node& node, const Choice& command) {
    if (!command) return;
    if (command->form == Form::dry && node.is_on && random_.percent(50)) return rehearse(node, *command);
    if (command->refounds()) return restore_member({&node}, *command);
    auto& other = any_node();
    auto second = &other != &node && random_.percent(35) ? choose(other) : Choice();
    launch(node, *command, 55);
    if (second && !second->refounds()) {
      world_.scheduler.run_for(random_.percent(60) ? random_.between(0ms, 20ms) : random_.between(0s, 6s));
      launch(other, *second, 25);
    }
    finish_step();
  }

  // A dry run, and then the real one.
  void rehearse(Node& node, Command command) {
    if (command.refounds()) person_.destroy_unreachable({&node});
    node.clock_jump = {};  // It would strike only the first of the two.
    running_.push_back(world_.rehearse(node, std::move(command)));
    finish_step();
  }

  void restore_member(const std::vector<Node*>& nodes, const Command& command) {
    if (command.may_change()) person_.destroy_unreachable(nodes);
    for (auto* node : nodes) {
      launch(*node, command, nodes.size() == 1 ? 55 : 0);
      world_.scheduler.run_for(random_.percent(50) ? random_.between(0ms, 20ms) : random_.between(0s, 10s));
    }
    finish_step();
  }

  bool can_reach(const Node& from, const Node& to) const {
    const auto pod = to.pod();
    const auto is_listed_there = [&](const Member& member) {
      return contains(to.addresses, world_.address_of(member.peer_urls.front().host));
    };
    return from.blocked.at(to.index) == no_port && pod &&
           contains(to.addresses, world_.address_of(pod->peer_urls.front().host)) &&
           std::ranges::any_of(from.wal().value_or(Wal()).committed_state().members, is_listed_there);
  }

  bool is_listed(const Node& node) const {
    return world_.invariants.cluster().find(node.wal().value_or(Wal()).member_id) != nullptr;
  }

  void lose_quorum(Node& node) {
    faults_.break_quorum(node);
    if (random_.percent(25)) faults_.strike(node);
    world_.scheduler.run_for(random_.between(0s, 6s));
    std::vector<Node*> survivors{&node};
    for (auto& other : world_.nodes) {
      const bool can_talk = can_reach(node, other) && can_reach(other, node) && is_listed(node) && is_listed(other);
      if (&other != &node && other.kubelet.etcd() && can_talk && survivors.size() == 1) survivors.push_back(&other);
    }
    if (survivors.size() > 1 && random_.percent(60)) return restore_member(survivors, {"recover"});
    act(node, random_.percent(65) ? recover(node) : random_.percent(60) ? restore(node) : apply(node));
  }

  // All founders but one lose their disks, and run init at their next boot.
  void wipe_founders() {
    const auto founders = person_.founding().founders;
    auto& spared = world_.nodes[random_.below(founders)];
    if (founders > 1 && random_.percent(70)) world_.power_off(spared);
    for (std::size_t i = 0; i < founders; ++i) {
      if (i != spared.index || founders == 1) faults_.lose_disk(world_.nodes[i]);
    }
    const auto at_boot = random_.percent(50) ? &Story::init : &Story::up;
    for (auto& node : world_.nodes) {
      const auto command = &node != &spared || founders == 1 ? (this->*at_boot)(node) : Choice();
      if (command) launch(node, *command, 10);
    }
    finish_step();
  }

  // A volume that is taken in the middle of a swap, or that is not where the boot file says, shows no member.
  static bool has_plain_volume(const Node& node) {
    const auto& journal = node.disk.content(journal_file);
    const auto is_in_journal = [&](const char* command) { return text::has(journal, fmt::format("\"{}\"", command)); };
    return node.data_dir() == data_dirs.front() && !node.disk.has(std::string(data_dirs.back()) + "/member") &&
           std::ranges::none_of(std::array{"recover", "snapshot restore", "reset"}, is_in_journal);
  }

  // Some machines or all are replaced or rebooted, and `up` runs on every node.
  void boot_all() {
    const auto share = random_.pick<std::size_t>({25, 40, 100});
    for (auto& node : world_.nodes) {
      if (!random_.percent(share)) continue;
      const auto kind = random_.below(100);
      if (kind < (share == 100 ? 10 : 55)) {
        faults_.replace_machine(node, false);
      } else if (kind < 80 && has_plain_volume(node)) {
        faults_.replace_machine(node, true);
      } else {
        world_.note(node, "reboots");
        world_.power_off(node);
        world_.power_on(node);
      }
    }
    std::vector<Choice> commands;
    for (auto& node : world_.nodes) commands.push_back(up(node));
    if (random_.percent(40)) faults_.strike(any_node());
    for (auto& node : world_.nodes) {
      const auto& command = commands.at(node.index);
      if (command && node.disk.has(command->arguments.at(1))) launch(node, *command, 20);
      world_.scheduler.run_for(random_.percent(60) ? random_.between(0ms, 20ms) : random_.between(0s, 6s));
    }
    world_.await_commands();
    world_.scheduler.run_until(1min, [&] { return std::ranges::all_of(world_.nodes, &Node::is_mounted); });
    finish_step();
  }

  // Every node has a pass, while one may also have a command of the operator's.
  void fire_timers(bool is_quiet) {
    auto& busy = any_node();
    if (!is_quiet && random_.percent(30)) faults_.strike(any_node());
    if (!is_quiet && random_.percent(15)) faults_.jump_clock(any_node());
    if (!is_quiet && random_.percent(15)) faults_.tighten_data_disk(any_node());
    const auto other = !is_quiet && random_.percent(35) ? choose(busy) : Choice();
    if (other && !other->refounds()) launch(busy, *other, 25);
    for (auto& node : world_.nodes) {
      world_.scheduler.run_for(random_.percent(70) ? random_.between(0ms, 20ms) : random_.between(0s, 6s));
      if (node.pod() || node.has_journal())
        launch(node, {"maintain", is_quiet || random_.percent(80) ? Strings{"--apply"} : Strings()}, is_quiet ? 0 : 15);
    }
    world_.await_commands();
    undo_moves();
  }

  // One upload, which is left to the timers. A bad one is corrected afterwards.
  void run_timers() {
    const auto upload = [&](const std::string& flag) {
      const auto serving = person_.serving_nodes();
      auto* node = serving.empty() ? nullptr : random_.pick(serving);
      return node != nullptr && world_.run(*node, person_.upload_for_timers(*node, flag))->has_succeeded();
    };
    const bool is_bad = random_.percent(30);
    const bool is_quiet = random_.percent(30);
    const auto flag = is_bad ? fmt::format("{}={}", crashing_flag, bad_value)
                             : fmt::format("max-snapshots={}", 5 + random_.below(90));
    const bool is_uploaded = upload(flag);
    if (const auto serving = person_.serving_nodes(); !is_quiet && !serving.empty() && random_.percent(40))
      world_.run(*serving.front(), person_.upload_image(*serving.front(), random_.pick({"3.5.32-0", "3.6.5-0"})));
    for (auto& node : world_.nodes) node.is_fragmented = random_.percent(20);

    const auto began = world_.now();
    for (auto rounds = is_quiet ? world_.nodes.size() : 1 + random_.below(3); rounds > 0 && !world_.verdict; --rounds) {
      fire_timers(is_quiet);
      world_.scheduler.run_for(random_.between(0s, 8s));
    }
    if (is_uploaded && is_quiet && !is_bad) world_.invariants.check_rollout(running_, flag, began);
    for (auto& node : world_.nodes) world_.invariants.check_store(node);
    if (is_bad) upload(std::string(crashing_flag) + "=5");
    finish_step();
    auto* saver =
        first_where(world_.nodes, [](Node& each) { return each.is_on && !each.disk.list(backup_folder).empty(); });
    if (saver != nullptr && !world_.verdict && random_.percent(30)) undelete(*saver);
    if (saver == nullptr || !saver->is_on || world_.verdict || !random_.percent(20)) return;
    if (const auto command = restore(*saver)) restore_member({saver}, *command);
  }

  // A client writes some keys, deletes or changes them, and compacts. Meanwhile a pass may save the changes.
  void undelete(Node& node) {
    const auto write = [&](Entry::Kind kind, const std::string& key, std::uint64_t number = 0) {
      const auto leader = world_.raft.serving_leader();
      if (!leader) return std::uint64_t{0};
      const auto subject = kind == Entry::Kind::compact ? number : leader->state.get(key).revision;
      world_.raft.propose(*leader, {kind, subject, 0, key, std::to_string(number)});
      return leader->state.revision;
    };
    if (!node.pod() || !node.is_on) return;
    std::uint64_t before = 0;
    for (const auto* key : {"/app/a", "/app/b", "/app/c"}) before = write(Entry::Kind::put, key, random_.next());
    if (before == 0) return;
    world_.write_as_client();
    for (const auto* key : {"/app/a", "/app/b"}) write(Entry::Kind::erase, key);
    const auto after = write(Entry::Kind::put, "/app/c");
    const bool has_store = !node.disk.list(backup_folder).empty();
    if (has_store) act(node, Command{"maintain"});
    if (random_.percent(has_store ? 60 : 10)) write(Entry::Kind::compact, "", after);

    Command command{"keys restore", {"/app/", "--at", std::to_string(before)}};
    if (random_.percent(50)) command.arguments.emplace_back("--overwrite");
    choose_form(node, command);
    act(node, command);
    command = {"snapshot export", {"/root/exported.db"}};
    if (random_.percent(50)) append(command.arguments, {"--at", std::to_string(before)});
    if (has_store && node.is_on) act(node, command);
  }

  // A patching tool stops one member, or asks all at once. What has stopped meets its timer or `up`, and is started.
  void work_on_hosts(Node& first) {
    Command stop{"member stop"};
    if (random_.percent(30)) append(stop.arguments, {"--ignore-preflight-errors", "Outage"});
    if (!world_.rehearses && random_.percent(20)) faults_.strike(first);
    const bool asks_all = !world_.rehearses && random_.percent(60);
    for (auto& node : world_.nodes) {
      if (node.pod() && (asks_all || &node == &first)) launch(node, stop, world_.rehearses ? 0 : 20);
      world_.scheduler.run_for(random_.between(0ms, 20ms));
    }
    world_.await_commands();
    for (auto& node : world_.nodes) {
      if (!node.is_on || world_.verdict || !node.is_stopped_by_hand()) continue;
      ++world_.counts["a member is stopped for work on its host"];
      if (const auto meanwhile = random_.percent(50) ? maintain(node) : up(node)) world_.run(node, *meanwhile);
      if (world_.rehearses || random_.percent(90)) launch(node, {"member start"}, world_.rehearses ? 0 : 20);
    }
    finish_step();
  }

  // The other minor is uploaded, and the nodes apply it one after the other, or some of them do.
  void change_minor() {
    const auto serving = person_.serving_nodes();
    if (serving.empty()) return;
    auto& first = *random_.pick(serving);
    world_.run(first,
               person_.upload_image(first, first.kubelet.etcd()->pod->version.minor < 6 ? "3.6.5-0" : "3.5.32-0"));
    for (auto* node : serving) {
      if (world_.verdict || random_.percent(15)) continue;
      if (!world_.rehearses && random_.percent(15)) faults_.strike(*node);
      act(*node, Command{"apply"});
    }
  }

  void follow_up() {
    const auto before = std::exchange(cut_short_, nullptr);
    auto& node = before->node;
    if (!node.is_on) world_.power_on(node);
    if (random_.percent(60)) world_.scheduler.run_for(random_.between(0s, 25s));
    if (random_.percent(25)) faults_.strike(node);
    const bool may_repeat = before->command.verb != "init" || person_.init(node);
    if (before->command.verb == "up" && random_.percent(70)) return act(node, up(node));
    act(node, random_.percent(35) && may_repeat && before->command.verb != "up" ? before->command : choose(node));
  }

  void finish_step() {
    world_.await_commands();
    undo_moves();
    for (const auto& process : std::exchange(running_, {})) {
      if (process->node.has_journal() || process->is_killed) cut_short_ = process;
      if (process->command.verb == "snapshot save") person_.collect_from(process->node);
    }
    world_.write_as_client();
    if (random_.percent(30)) faults_.end_all();
    if (!cut_short_) world_.scheduler.run_for(random_.between(0s, 12s));
  }

  World& world_;
  Random& random_;
  Operator& person_;
  Faults& faults_;
  std::vector<ProcessPointer> running_;
  ProcessPointer cut_short_;
  std::vector<std::pair<Node*, std::shared_ptr<const Pod>>> moves_;
};

}  // namespace

void tell_story(World& world, Operator& person, Faults& faults, Start start, std::size_t steps) {
  Story story(world, person, faults);
  person.is_hasty = !world.rehearses;
  if (start == Start::from_nothing) story.found();
  for (; steps > 0 && !world.verdict; --steps) world.rehearses ? story.quiet_step() : story.step();
  person.is_hasty = false;
}

}  // namespace etcdboot::sim
