// A process's Disk and System.
#include <fmt/core.h>

#include "lib/text/path.hpp"
#include "tests/simulation/world.hpp"

namespace etcdboot::sim {
namespace {

using Change = FileChange::Kind;

/// Makes one change to the disk, with a step before and after it.
template <class Action>
void change_file(Process& process, const FileChange& change, Action action) {
  auto& world = process.world;
  if (change.path == journal_file) process.reach(Trap::From::journal);
  if (change.path == member_manifest || text::has(change.path, our_service)) process.reach(Trap::From::manifest);
  process.enter_step();
  const bool takes_space = change.kind == Change::write || change.kind == Change::make;
  if (takes_space && process.node.is_disk_full)
    throw Error("cannot write " + change.path + ": No space left on device");
  world.detail(process.node, [&] { return change.str(); });
  world.invariants.before_change(process, change);
  action();
  world.mark_change();
  if (process.node.systemd.is_there()) world.invariants.check_one_unit(process.node);
  const auto touches = [&](const char* folder) {
    return change.path.starts_with(folder) || change.target.starts_with(folder);
  };
  if (touches(manifests_folder)) process.node.kubelet.notice();
  if (touches(pki_folder) && text::has(change.path, "peer.")) world.raft.reconnect();
}

class FakeReader : public host::Reader {
 public:
  explicit FakeReader(File file) : file_(std::move(file)) {}
  std::uint64_t size() const override { return file_->content.size(); }
  std::string read(std::uint64_t offset, std::size_t size) const override {
    return offset < file_->content.size() ? file_->content.substr(offset, size) : "";
  }

 private:
  File file_;
};

class FakeWriter : public host::Writer {
 public:
  FakeWriter(Process& process, std::string path) : process_(process), path_(std::move(path)) {}
  void append(std::string_view bytes) override { file_->content += bytes; }
  void set_access(const host::Access& /*access*/) override {}
  void commit() override {
    file_->written_at = process_.world.now();
    change_file(process_, {Change::write, path_, "", file_}, [&] { process_.node.disk.place(path_, file_); });
  }

 private:
  Process& process_;
  std::string path_;
  File file_ = std::make_shared<Inode>();
};

class FakeLock : public host::FileLock {
 public:
  FakeLock(File file, int process) : file_(std::move(file)), process_(process) { file_->holder = process; }
  ~FakeLock() override {
    if (file_->holder == process_) file_->holder = 0;
  }

 private:
  File file_;
  int process_;
};

class FakeDisk : public host::Disk {
 public:
  explicit FakeDisk(Process& process) : process_(process), disk_(process.node.disk) {}

  Kind kind(const std::string& path) override {
    const auto file = look_at(path);
    return !file ? Kind::none : file->is_folder() ? Kind::folder : Kind::file;
  }
  bool is_link(const std::string& path) override {
    const auto folder = disk_.find(path::parent(path));
    const auto name = path::base_name(path);
    return folder && folder->names.contains(name) && folder->names.at(name)->kind == Inode::Kind::link;
  }
  std::string without_links(const std::string& path) override { return path; }
  std::uint64_t size(const std::string& path) override {
    const auto file = look_at(path);
    return file ? file->content.size() : 0;
  }
  // All is root's here.
  std::optional<host::Access> access(const std::string& path) override {
    return look_at(path) ? std::optional(host::Access()) : std::nullopt;
  }
  void set_access(const std::string& path, const host::Access& access) override {
    if (access.user != 0) refuse_owner(path);
  }
  void chown_tree(const std::string& path, unsigned user, unsigned /*group*/) override {
    if (user != 0) refuse_owner(path);
  }
  std::optional<std::string> read(const std::string& path, std::size_t limit) override {
    const auto file = look_at_file(path);
    return file ? std::optional(file->content.substr(0, limit)) : std::nullopt;
  }
  std::unique_ptr<host::Reader> open(const std::string& path) override {
    auto file = look_at_file(path);
    return file ? std::make_unique<FakeReader>(std::move(file)) : nullptr;
  }
  Strings list(const std::string& folder) override {
    process_.enter_call();
    return disk_.list(folder);
  }
  std::uint64_t free_space(const std::string& folder) override {
    if (process_.node.is_data_disk_tight && contains(data_dirs, folder)) return 50'000'000;
    return process_.node.is_disk_full ? 0 : std::uint64_t{20} << 30U;
  }
  std::string write_fault(const std::string& /*folder*/) override {
    return process_.node.is_disk_full ? "No space left on device" : "";
  }
  int lock_holder(const std::string& path) override {
    const auto file = look_at(path);
    return file ? file->holder : 0;
  }

  std::unique_ptr<host::Writer> create(const std::string& path, unsigned /*mode*/) override {
    return std::make_unique<FakeWriter>(process_, path);
  }
  void link(const std::string& path, const std::string& target) override {
    change_file(process_, {Change::make, path}, [&] {
      disk_.place(path, std::make_shared<Inode>(Inode{Inode::Kind::link, target}));
    });
  }
  void make_folder(const std::string& path, unsigned /*mode*/) override {
    if (kind(path) == Kind::folder) return;
    change_file(process_, {Change::make, path}, [&] {
      if (!disk_.has(path)) disk_.place(path, std::make_shared<Inode>(Inode{Inode::Kind::folder}));
    });
  }
  void rename(const std::string& from, const std::string& to) override {
    if (contains(data_dirs, from)) throw Error("cannot move " + from + ", a mount point: Device or resource busy");
    if (to == member_manifest) process_.reach(Trap::From::manifest);
    change_file(process_, {Change::rename, from, to}, [&] { disk_.rename(from, to); });
  }
  void copy_file(const std::string& from, const std::string& to) override {
    change_file(process_, {Change::make, to}, [&] {
      if (!disk_.has(from)) throw Error("cannot copy " + from + ": No such file or directory");
      disk_.place(to, std::make_shared<Inode>(Inode{Inode::Kind::file, disk_.content(from), false}));
    });
  }
  bool remove(const std::string& path) override {
    look_at_file(path);
    return remove_tree(path);
  }
  bool remove_tree(const std::string& path) override {
    process_.enter_call();
    if (!contains(disk_.list(path::parent(path)), path::base_name(path))) return false;
    change_file(process_, {Change::remove, path}, [&] { disk_.remove(path); });
    return true;
  }
  void sync(const std::string& path) override {
    process_.enter_step();
    disk_.sync(path);
  }
  std::unique_ptr<host::FileLock> try_lock(const std::string& path) override {
    if (!look_at(path)) {
      change_file(process_, {Change::make_empty, path}, [&] {
        if (!disk_.has(path)) disk_.place(path, std::make_shared<Inode>());
      });
    }
    const auto file = disk_.find(path);
    return file->holder == 0 ? std::make_unique<FakeLock>(file, process_.id) : nullptr;
  }

 private:
  void refuse_owner(const std::string& path) { process_.world.fail("simulator", "no other user can own " + path); }
  File look_at(const std::string& path) {
    process_.enter_call();
    return disk_.find(path);
  }
  File look_at_file(const std::string& path) {
    auto file = look_at(path);
    if (file && file->is_folder()) throw Error("cannot read " + path + ": Is a directory");
    return file;
  }

  Process& process_;
  FileSystem& disk_;
};

class FakeSystem : public host::System {
 public:
  explicit FakeSystem(Process& process) : process_(process), world_(process.world), node_(process.node) {}

  host::Facts facts() override {
    host::Facts facts{
        node_.host_name, {{net::Ip::loopback(net::Family::v4), 8}}, net::Ip::parse(node_.addresses.front()), {"/"}};
    if (node_.is_mounted && node_.disk.has("/etc/fstab")) facts.mount_points.emplace_back(data_dirs.front());
    for (const auto& address : node_.addresses) facts.subnets.push_back({ip_of(address), 24});
    return facts;
  }
  bool is_root() override { return true; }
  std::optional<net::Ip> source_towards(const net::Ip& /*target*/) override { return ip_of(node_.addresses.front()); }
  std::string bind_fault(const net::Url& listener) override {
    process_.enter_call();
    return world_.bind_fault(node_, listener);
  }

  std::vector<host::Inbound> inbound_connections(std::uint16_t port) override {
    process_.enter_call();
    std::vector<host::Inbound> connections;
    const auto own = node_.etcd();
    if (!own || own->pod->peer_listeners.front().port != port) return connections;
    for (const auto& other : world_.raft.running()) {
      if (const auto* stream = other->stream_to(*own))
        connections.push_back({ip_of(other->node->addresses.front()), stream->socket});
    }
    return connections;
  }

  std::vector<host::Process> processes(const std::function<bool(const std::string&)>& /*is_wanted*/) override {
    return node_.systemd.processes();
  }
  bool started_after(int process, const std::string& path) override {
    const auto etcd = world_.raft.find(process);
    const auto file = node_.disk.find(path);
    return etcd && file && etcd->started_at > file->written_at;
  }

  // Each host has etcdutl 3.5, so a member of 3.6 is restored from its image.
  std::optional<host::Finished> run_program(const Strings& command, const Strings& /*variables*/) override {
    process_.enter_call();
    if (node_.systemd.is_there() && command.front() == etcd_binary) return host::Finished{0, "etcd Version: 3.5.16\n"};
    if (node_.systemd.is_there() && command.front() == "systemctl") {
      if (command.at(1) != "show") process_.enter_step();
      return host::Finished{0, node_.systemd.control(process_, command)};
    }
    if (command.front() != "etcdutl") return std::nullopt;
    if (command.at(1) == "version") return host::Finished{0, "etcdutl version: 3.5.16\nAPI version: 3.5\n"};
    const auto* folder = first_where(command, [](const std::string& word) { return word.starts_with("--data-dir="); });
    std::string fault;
    change_file(process_, {Change::make_empty, text::cut(*folder, "=").after},
                [&] { fault = world_.run_restore_tool(node_, command); });
    return host::Finished{fault.empty() ? 0 : 1, fault};
  }

  std::unique_ptr<host::Child> start_program(const Strings& /*command*/, const Strings& /*variables*/,
                                             host::Input /*input*/) override {
    return nullptr;
  }
  std::string find_program(const std::string& /*name*/) override { return ""; }
  Strings variables() override { return {}; }
  void set_variable(const std::string& /*name*/, const std::string& /*value*/) override {}

 private:
  static net::Ip ip_of(const std::string& address) { return net::Ip::parse(address).value_or(net::Ip()); }

  Process& process_;
  World& world_;
  Node& node_;
};

}  // namespace

std::unique_ptr<host::Disk> make_disk(Process& process) { return std::make_unique<FakeDisk>(process); }

std::unique_ptr<host::System> make_system(Process& process) { return std::make_unique<FakeSystem>(process); }

}  // namespace etcdboot::sim
