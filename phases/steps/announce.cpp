#include "phases/steps/announce.hpp"

#include <map>

#include "lib/pki/store.hpp"
#include "phases/views/credentials.hpp"

namespace etcdboot::phases {
namespace {

// A member that is starting lists its peers as unstarted until it has read its log, so one such answer is not enough.
constexpr auto time_to_read_log = 1s;

}  // namespace

Announcing announce(const World& world, const member::Spec& member, const etcd::Announcement& announcement) {
  return announce(world, member, announcement, pki::load(world.files, member.certificates_dir()));
}

Announcing announce(const World& world, const member::Spec& member, const etcd::Announcement& announcement,
                    const pki::Bundle& certificates) {
  const auto tls = peer_server_tls(world, certificates, member);
  Announcing listeners;
  net::Urls bound;
  for (const auto& url : member.peer_listeners()) {
    if (!url.is_unix()) add_once(bound, url);
  }
  for (const auto& url : bound) listeners.push_back(world.transport.serve(url, tls, announcement.to_reply()));
  return listeners;
}

void hold_roll_call(Executor& executor, const render::Plan& plan, const Founders& founders) {
  if (founders.others.empty()) return;
  const auto& world = executor.world;
  const auto tls = credentials_of(world, plan.member()).peer;
  const auto announcing = announce(world, plan.member(), {etcd::Announcement::Kind::empty});
  net::Urls empty;
  net::Urls running;
  std::map<std::string, Deadline> unformed_since;
  executor.await_others([&]() -> std::optional<Pending> {
    const auto answers = etcd::ask_peers(world.network(), founders.others, tls);
    executor.require(check_not_formed(plan, founders, answers));
    Strings missing;
    Strings faults;
    for (const auto& answer : answers) {
      const auto url = answer.url.str();
      if (answer.list.members.empty()) unformed_since.erase(url);
      const bool has_not_formed =
          !answer.list.members.empty() &&
          unformed_since.try_emplace(url, world.clock, time_to_read_log).first->second.has_passed();
      if (has_not_formed) add_once(running, answer.url);
      if (answer.announcement.kind == etcd::Announcement::Kind::empty) add_once(empty, answer.url);
      // A founder that has started and is empty again may have been the only one that knew of this node's start.
      if (contains(running, answer.url) || (contains(empty, answer.url) && !is_listed_as_started(answer.url, answers)))
        continue;
      missing.push_back(url);
      if (!answer.fault.empty()) faults.push_back(url + ": " + answer.fault);
    }
    if (missing.empty()) return std::nullopt;
    world.clock.pause(100ms);
    return Pending{
        "the other founders to answer the roll call: " + text::join(missing, ", "),
        0,
        founders.others.size() - missing.size(),
        text::join(faults, "; "),
        "run `etcdboot init` on all founders at the same time. If the cluster has been founded before, start its "
        "members, and here use `etcdboot join --replace --invite FILE`",
        ProblemId::roll_call};
  });
}

}  // namespace etcdboot::phases
