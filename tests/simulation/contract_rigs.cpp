// The contract's two rigs: the fake etcd, and a real one.
#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "cmd/real_transport.hpp"
#include "tests/simulation/contract.hpp"
#include "tests/simulation/world.hpp"
#include "tests/unit/heard.hpp"

namespace etcdboot::sim {
namespace {

std::vector<flags::Peer> first_members(const Rig& rig, std::size_t member, std::size_t size) {
  if (size == 0) return {{Rig::name(member), {rig.peer_url(member)}}};
  std::vector<flags::Peer> peers;
  for (std::size_t i = 0; i < size; ++i) peers.push_back({Rig::name(i), {rig.peer_url(i)}});
  return peers;
}

class FakeRig : public Rig {
 public:
  FakeRig(World& world, flags::Version version) : world_(world), version_(version) {}

  std::string host(std::size_t member) const override { return world_.nodes[member].addresses.front(); }

  void start(std::size_t member, std::size_t size, Start how) override {
    auto pod = std::make_shared<Pod>();
    pod->version = version_;
    pod->name = name(member);
    pod->data_dir = "/data";
    pod->wal_dir = "/data/member/wal";
    pod->peer_urls = pod->peer_listeners = {peer_url(member)};
    pod->client_urls = pod->client_listeners = {client_url(member)};
    pod->listeners = {peer_url(member), client_url(member)};
    pod->peers = first_members(*this, member, size);
    pod->joins = how != Start::founder;
    pod->forces_new_cluster = how == Start::forcing;
    running_[member] = world_.raft.start(world_.nodes[member], pod, [](int /*status*/, const std::string& /*line*/) {});
  }

  void kill(std::size_t member) override { world_.raft.stop(*running_.at(member)); }
  bool is_running(std::size_t member) override { return running_[member] && running_[member]->is_running; }
  void wipe(std::size_t member) override { world_.nodes[member].disk.erase("/data"); }

  std::string data_dir(std::size_t member) override {
    auto& disk = world_.nodes.front().disk;
    disk.erase("/view");
    disk.place("/view", world_.nodes[member].disk.find("/data"));
    return "/view";
  }

 private:
  World& world_;
  flags::Version version_;
  std::map<std::size_t, EtcdPointer> running_;
};

class RealRig : public Rig {
 public:
  explicit RealRig(std::string program) : program_(std::move(program)) {}
  ~RealRig() override {
    for (const auto& [member, process] : processes_) end(process);
  }

  std::string host(std::size_t member) const override { return fmt::format("127.0.0.{}", 11 + member); }

  void start(std::size_t member, std::size_t size, Start how) override {
    Strings words{program_,
                  "--name=" + name(member),
                  "--data-dir=" + data_dir(member),
                  "--listen-peer-urls=" + peer_url(member).str(),
                  "--initial-advertise-peer-urls=" + peer_url(member).str(),
                  "--listen-client-urls=" + client_url(member).str(),
                  "--advertise-client-urls=" + client_url(member).str(),
                  "--initial-cluster=" + flags::peers_to_string(first_members(*this, member, size)),
                  how == Start::founder ? "--initial-cluster-state=new" : "--initial-cluster-state=existing"};
    if (how == Start::forcing) words.emplace_back("--force-new-cluster");
    std::vector<char*> pointers;
    for (auto& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    const auto log = name(member) + ".log";
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
    pid_t process = 0;
    const int fault = posix_spawn(&process, program_.c_str(), &actions, nullptr, pointers.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (fault != 0) throw Error("cannot start " + program_);
    processes_[member] = process;
  }

  void kill(std::size_t member) override {
    if (is_running(member)) end(processes_.extract(member).mapped());
  }

  bool is_running(std::size_t member) override {
    if (processes_.contains(member) && ::waitpid(processes_[member], nullptr, WNOHANG) != 0) processes_.erase(member);
    return processes_.contains(member);
  }

  void wipe(std::size_t member) override { std::filesystem::remove_all(data_dir(member)); }
  std::string data_dir(std::size_t member) override { return std::filesystem::absolute(name(member)); }

 private:
  static void end(pid_t process) {
    ::kill(process, SIGKILL);
    ::waitpid(process, nullptr, 0);
  }

  std::string program_;
  std::map<std::size_t, pid_t> processes_;
};

}  // namespace

bool check_fake_contract(const flags::Version& version) {
  Counts ignored;
  World world(1, 4, ignored);
  FakeRig rig(world, version);
  Process process(world, world.nodes.front(), {"contract"});
  bool holds = false;
  process.start([&](const cmd::Platform& platform) {
    test::Heard events;
    holds = check_contract(rig, {platform.transport, platform.clock, all_permissions, events}, platform.disk);
    return Exit::ok;
  });
  world.scheduler.run_until(1h, [&] { return process.has_ended; });
  return holds;
}

bool check_real_contract(const std::string& program) {
  RealRig rig(program);
  cmd::RealTransport transport;
  test::Heard events;
  return check_contract(rig, {transport, real_clock(), all_permissions, events}, host::real_disk());
}

}  // namespace etcdboot::sim
