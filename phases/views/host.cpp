#include "phases/views/host.hpp"

#include <system_error>

#include "lib/etcd/client.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::phases {
namespace {

std::vector<HostView::BusyPort> busy_ports(const World& world, const member::Spec& member,
                                           const std::optional<member::Spec>& running) {
  std::vector<std::uint16_t> held;
  for (const auto& flag : flags::listen_flags()) {
    for (const auto& url : running ? running->settings().urls(flag) : net::Urls()) held.push_back(url.port);
  }
  const auto facts = world.facts();
  std::vector<HostView::BusyPort> busy;
  for (const auto& flag : flags::listen_flags()) {
    for (const auto& url : member.settings().urls(flag)) {
      const auto ip = url.ip();
      const bool lacks_address = ip && ip->is_routable() && !facts.has(*ip);
      const auto fault = contains(held, url.port) && !lacks_address ? "" : world.system.bind_fault(url);
      // A host may be set to let programs bind an address that it lacks, and then the member itself has the port.
      const bool is_in_use = fault == std::generic_category().message(EADDRINUSE);
      if (!fault.empty() && !(is_in_use && contains(held, url.port)))
        busy.push_back({flag, url, fault, lacks_address && !is_in_use});
    }
  }
  return busy;
}

std::vector<HostView::Folder> folders_of(const World& world, const member::Spec& member) {
  const node::Data data(world.files, member);
  const bool is_apart = !path::within(data.wal_dir(), data.directory());
  std::vector<HostView::Folder> folders{
      {data.directory(), true, !is_apart}, {path::parent(member.file())}, {node::state_dir}};
  if (is_apart) folders.push_back({path::parent(data.wal_dir()), false, true});
  for (auto& folder : folders) {
    folder.write_fault = world.files.write_fault(folder.path);
    if (folder.write_fault.empty()) folder.free = world.files.free_space(folder.path);
  }
  return folders;
}

// etcd takes a peer's certificate only if one of its SANs is, or resolves to, the address that it connects from. It
// asks its own host's resolver, so what a name means here proves nothing. It hangs up after the handshake.
std::optional<net::Ip> uncovered_source(const World& world, const etcd::PeerAnswer& answer, const net::Tls& tls) {
  const auto& peer = answer.url;
  if (!answer.is_hidden || answer.is_refusal || !peer.is_secure()) return std::nullopt;
  const auto certificate = pki::Certificate::parse(tls.certificate);
  const auto addresses = world.resolver.resolve({peer.host})[peer.host].addresses;
  const auto source = addresses.empty() ? std::nullopt : world.system.source_towards(addresses.front());
  return source && certificate && !certificate->covers(source->str()) ? source : std::nullopt;
}

}  // namespace

net::Urls own_peer_urls(const member::Spec& member) {
  auto urls = member.peer_urls();
  for (const auto& listed : member.peers()) {
    if (listed.name == member.name()) append(urls, listed.urls);
  }
  return urls;
}

Strings missing_mounts_of(const World& world, const std::vector<member::Spec>& members) {
  Strings paths;
  for (const auto& member : members) append(paths, {member.data_dir(), member.wal_dir()});
  std::erase(paths, "");
  return node::missing_mounts(world.files, world.system, paths);
}

HostView observe_host(const World& world, const member::Spec& member, const std::optional<member::Spec>& running,
                      const net::Urls& peers, supervisor::Patience patience) {
  HostView host{world.supervisor.check(member, supervisor::Purpose::run_member, patience),
                busy_ports(world, member, running), folders_of(world, member)};
  for (const auto& flag : member::file_flags()) {
    if (const auto path = member.host_path_of(flag); !path.empty()) host.flag_files[path] = world.files.read(path);
  }
  host.names = world.resolver.resolve_hosts({own_peer_urls(member), member.client_urls(), peers});
  // If etcd runs with its data, an entry for a mount that is missing must be stale.
  if (node::process_of(world.files, member) == 0) host.missing_mounts = missing_mounts_of(world, {member});
  return host;
}

RoomView observe_room(const World& world, const member::Spec& member) {
  RoomView room;
  if (world.files.write_fault(node::backups_dir).empty())
    room.free_for_backups = world.files.free_space(node::backups_dir);
  if (!observe_data(world, member).has_database) return room;
  // etcd grows the file 16 MiB ahead of what it counts.
  constexpr std::uint64_t ahead = 16U << 20U;
  room.database_bytes = std::max(world.files.size_of_tree(node::Data(world.files, member).database()), ahead) - ahead;
  return room;
}

std::vector<PeerView> observe_peers(const World& world, const net::Urls& peers, const net::Tls& tls) {
  std::vector<PeerView> views;
  for (auto& answer : etcd::ask_peers(world.network(), peers, tls)) {
    const auto source = uncovered_source(world, answer, tls);
    views.push_back({std::move(answer), source});
  }
  return views;
}

net::Urls find_serving(const World& world, const net::Urls& endpoints, const net::Tls& tls, etcd::Id own) {
  std::vector<Fact> answers(endpoints.size());
  std::vector<Clock::Task> tasks;
  for (std::size_t i = 0; i < endpoints.size(); ++i) {
    tasks.emplace_back([&, i] {
      try {
        answers[i] = Fact::known(etcd::Client(world.network(), {endpoints[i]}, tls).status().member_id != own);
      } catch (const etcd::Failure& failure) {
        answers[i] = Fact::known(failure.cause() == etcd::Cause::certificate || failure.cause() == etcd::Cause::denied);
      }
    });
  }
  world.clock.run_together(tasks);
  net::Urls serving;
  for (std::size_t i = 0; i < endpoints.size(); ++i) {
    if (answers[i].is_yes()) serving.push_back(endpoints[i]);
  }
  return serving;
}

std::vector<PeerView> observe_voters(const World& world, const net::Urls& peers, const net::Tls& tls) {
  std::vector<PeerView> views;
  for (auto& answer : etcd::ask_peers(world.network(), peers, tls)) views.push_back({std::move(answer)});
  std::vector<Clock::Task> tasks;
  for (auto& view : views) {
    if (view.answer.fault.empty())
      tasks.emplace_back([&] { view.is_in_quorum = etcd::is_in_quorum(world.network(), view.answer.url, tls); });
  }
  world.clock.run_together(tasks);
  return views;
}

}  // namespace etcdboot::phases
