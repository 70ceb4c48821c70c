#include "phases/snapshot/verify.hpp"

#include <fmt/core.h>

#include "lib/certs/keys.hpp"
#include "lib/etcd/log.hpp"
#include "lib/node/data.hpp"
#include "lib/node/scratch.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/pki/issue.hpp"
#include "lib/pki/store.hpp"
#include "phases/snapshot/plan_verify.hpp"
#include "phases/snapshot/restore_tool.hpp"

namespace etcdboot::phases {
namespace {

// Picks a port below those that the kernel hands out, and below Kubernetes' node ports.
std::uint16_t free_port(host::System& system, std::uint16_t taken = 0) {
  for (int tries = 0; tries < 100; ++tries) {
    const auto port =
        static_cast<std::uint16_t>(20000 + text::parse_unsigned(pki::random_hex(2), 16).value_or(0) % 10000);
    if (port != taken && system.bind_fault({"https", "127.0.0.1", port}).empty()) return port;
  }
  throw Error("no port on 127.0.0.1 can be bound", "bring the loopback interface up");
}

/// An etcd that runs for as long as this object lives.
class ThrowawayEtcd {
 public:
  ThrowawayEtcd(const Executor& executor, const member::Spec& member) : executor_(executor), world_(executor.world) {
    const supervisor::FlagChanges no_metrics{{"listen-metrics-urls", ""}};
    if (!member.runs_host_binary()) {
      helper_ = world_.supervisor.start_helper(member, no_metrics);
      return;
    }
    Strings command{member.program()};
    for (const auto& [name, setting] : member.settings().flags) {
      if (name != no_metrics.front().first) command.push_back("--" + name + "=" + setting.effective);
    }
    child_ = world_.system.start_program(command, {}, {});
    if (!child_) throw Error("cannot run " + member.program());
  }

  ~ThrowawayEtcd() {
    world_.events.warn_on_failure([&] {
      const HoldCancellation hold(world_.cancellation);
      if (helper_) world_.supervisor.helper().stop(*helper_, supervisor::Service::Stop::for_good, executor_.timeout());
    });
  }

  ThrowawayEtcd(const ThrowawayEtcd&) = delete;
  ThrowawayEtcd& operator=(const ThrowawayEtcd&) = delete;

  /// Throws, quoting etcd, if etcd has exited.
  std::optional<Pending> launching() {
    if (helper_) return world_.supervisor.helper().launching();
    const auto ended = child_->ended(0s);
    if (!ended) return std::nullopt;
    throw Error(Exit::failed, ProblemId::etcd_exited,
                fmt::format("etcd exited with status {}: {}", ended->status, etcd::exit_message(ended->output)),
                "if that blames the data, use another snapshot");
  }

 private:
  const Executor& executor_;
  const World& world_;
  std::optional<member::Spec> helper_;
  std::unique_ptr<host::Child> child_;
};

// Reads at the snapshot's own revision, since leases expire meanwhile.
void read_every_key(const Executor& executor, etcd::Client& client, const etcd::Contents& contents,
                    VerifyResult& result) {
  // etcd counts all keys in a range, whatever the limit. So the names come in long pages, and the values in short
  // ranges.
  constexpr std::uint64_t names_at_once = 5000;
  const auto values_at_once = std::max<std::uint64_t>((8U << 20U) / (contents.largest_change + 16), 1);
  const std::string nul(1, '\0');

  for (auto from = nul;;) {
    const auto names = client.get({from, nul, contents.revision, names_at_once, true}, executor.timeout());
    if (names.empty()) return;
    std::uint64_t count = 0;
    for (const auto& name : names) {
      if (++count % values_at_once != 0 && count != names.size()) continue;
      const auto to = name.first + nul;
      for (const auto& [key, found] :
           client.get({std::exchange(from, to), to, contents.revision}, executor.timeout())) {
        ++result.keys;
        result.bytes += key.size() + found.value.size();
      }
    }
  }
}

}  // namespace

VerifyResult read_through_etcd(Executor& executor, const SnapshotView& snapshot, const std::string& program) {
  const auto& world = executor.world;
  const node::Scratch scratch(world.files, world.system);
  scratch.require_room(snapshot.file.size + host::room_for_wal);
  const auto client_port = free_port(world.system);
  const auto plan = render_verifier(
      {program, scratch.path("member"), client_port, free_port(world.system, client_port)}, snapshot, world.facts());
  const auto& member = plan.member();
  if (!member.runs_host_binary()) {
    executor.require(world.supervisor.check(member, supervisor::Purpose::stop_member));
    world.supervisor.fetch_program(member, supervisor::OnMissing::go_on, executor.timeout());
  }

  const auto certificates = certs::make_certificates(certs::CertificateOrder{{}, plan.needs}, world.clock.now()).bundle;
  pki::save(world.files, plan.needs.directory, certificates);
  const node::Data data(world.files, member);
  data.prepare();
  stage_snapshot(executor, snapshot, plan, member.peer_urls(), Revision::keep);
  data.finish_staging();
  data.install_staged();

  // If the snapshot has etcd's own authentication on, the user `root` may do everything.
  const auto& authority = certificates[pki::Role::ca];
  const auto root = pki::short_lived_client({"root"}, authority, world.clock.now());
  etcd::Client client(world.network(), member.local_endpoints(), {authority.certificate, root.certificate, root.key});
  ThrowawayEtcd running(executor, member);
  VerifyResult result;
  executor.await([&]() -> std::optional<Pending> {
    if (auto pending = running.launching()) return pending;
    try {
      result.version = client.status().version;
      // Clears the alarms, as a restore does. Under one kind of alarm etcd would serve no key.
      for (const auto& alarm : client.alarms()) client.clear(alarm);
      client.get("health");
      return std::nullopt;
    } catch (const etcd::Failure& failure) {
      return Pending{"the throw-away etcd to serve", 2, 0, failure.what(),
                     "for a large snapshot, pass a longer --timeout"};
    }
  });

  read_every_key(executor, client, snapshot.contents, result);
  if (result.keys == snapshot.contents.keys) return result;
  throw Error(
      Exit::failed, ProblemId::damaged_snapshot,
      fmt::format("{} holds {} keys, and etcd serves {} of it", snapshot.origin, snapshot.contents.keys, result.keys),
      "use another snapshot");
}

}  // namespace etcdboot::phases
