#include "phases/views/invite.hpp"

#include "lib/cluster/trust.hpp"
#include "lib/doc/yaml.hpp"

namespace etcdboot::phases {

std::optional<cluster::Invite> read_invite(const World& world, const std::string& typed) {
  if (typed.empty()) return std::nullopt;
  return cluster::Invite::parse(world.files.read_input(typed, doc::max_file_size), typed);
}

void open_invite(const World& world, cluster::Invite& invite, Duration patience, const net::Urls& endpoints) {
  invite.require_valid(world.clock.now());
  if (!invite.ticket || invite.has_keys()) return;
  const auto& pair = invite.ticket->client;
  const auto authority =
      cluster::own_trust(invite.certificates).with_new_ca(invite.certificates[pki::Role::ca].certificate);
  etcd::Client client(world.network(), endpoints.empty() ? invite.endpoints : endpoints,
                      {authority, pair.certificate, pair.key});
  try {
    etcd::retrying(client, patience, [&] { invite.fetch_keys(client); });
  } catch (const etcd::Failure& failure) {
    invite.require_valid(world.clock.now());
    const bool is_refused = failure.cause() == etcd::Cause::certificate;
    throw failure
        .followed_by(
            is_refused ? "a member turns an invite away that has ended, is revoked, or is from before the CA's rotation"
                       : "the node's keys wait in etcd, so this invite needs a cluster that serves",
            is_refused ? "see `etcdboot certs list` on a member"
                       : "for a repair without quorum, make one with `etcdboot invite --offline`")
        .as(Exit::preflight);
  }
  invite.require_valid(world.clock.now());
}

void note_used_invite(const World& world, const cluster::Invite& invite) {
  if (invite.source == "-") return;
  world.events.note("delete " + invite.source + " now: " +
                    (invite.ticket ? "until it ends, it reads and writes all of etcd"
                                   : "it holds this node's keys, which read and write all of etcd"));
}

std::optional<cluster::Invite> take_invite(const World& world, const std::string& typed) {
  auto invite = read_invite(world, typed);
  if (invite) open_invite(world, *invite);
  return invite;
}

}  // namespace etcdboot::phases
