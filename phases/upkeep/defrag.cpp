#include <fmt/core.h>

#include "phases/commands.hpp"
#include "phases/common/local.hpp"

namespace etcdboot::phases {
namespace {

using doc::Value;

// etcd reports no progress while it compacts or defragments.
Duration work_limit(const Run& run) { return std::max<Duration>(run.timeout, 15min); }

std::uint64_t quota_of(etcd::Client& member, const Local& local) {
  if (const auto told = member.quota(); told != 0) return told;
  const auto typed =
      local.manifest ? text::parse_go_unsigned(local.manifest->settings().get("quota-backend-bytes")).value_or(0) : 0;
  return typed != 0 ? typed : 2ULL << 30U;
}

void compact_history(const Run& run, etcd::Client& client) {
  const auto revision = client.status().revision;
  try {
    client.compact(revision, work_limit(run));
  } catch (const etcd::Failure& failure) {
    if (!text::has(failure.what(), "has been compacted")) throw;
  }
  run.say(fmt::format("dropped the history before revision {}", revision));
}

// Returns the database's size afterwards.
std::uint64_t defragment(const Run& run, const cluster::MemberHealth& seat, etcd::Client& member) {
  run.say("defragmenting " + seat.member.label());
  // A compaction goes on in the background on followers, and frees pages as it goes.
  std::uint64_t in_use = UINT64_MAX;
  if (run.options.compact)
    poll_until(
        run.timeout, [&] { return std::exchange(in_use, member.status().database_in_use) == in_use; }, 300ms);
  member.defragment(work_limit(run));
  etcd::retrying(run.timeout, [&] { return member.get("health"); });
  return member.status().database_size;
}

}  // namespace

Report defrag(Run& run) {
  const auto local = inspect_node(run);
  auto client = client_for(run, local);
  const auto survey = survey_for_change(run, local, client);
  const bool acts = !run.options.dry_run;
  if (const auto faults = survey.faults(); !faults.empty() && acts && survey.spare_voters() == 0) {
    run.ask("A member serves nothing while it is defragmented, so the cluster will pause, as these are down: " +
            faults + ". Go on?");
  }
  if (run.options.compact && acts) compact_history(run, client);
  auto seats = survey.seats;
  std::stable_partition(seats.begin(), seats.end(),
                        [](const cluster::MemberHealth& seat) { return !seat.is_leader(); });
  auto members = Value::list();
  Strings full;
  for (const auto& seat : seats) {
    if (!seat.status || !seat.is_healthy() || !seat.is_voter()) {
      run.warn("skipping " + seat.member.label() + ": " +
               (seat.is_voter() ? seat.fault : "a learner cannot be defragmented"));
      continue;
    }
    etcd::Client member({seat.endpoint}, client.tls());
    const auto before = seat.status->database_size;
    const auto after = acts ? defragment(run, seat, member) : seat.status->database_in_use;
    members.push(Value::map({{"name", seat.member.label()},
                             {"bytesBefore", before},
                             {"bytesAfter", after},
                             {"bytesFreed", before - std::min(before, after)}}));
    // With no margin the next write would raise the alarm again.
    if (const auto quota = survey.alarms.empty() ? UINT64_MAX : quota_of(member, local); after > quota - quota / 20) {
      full.push_back(fmt::format("{} holds {} of its {}", seat.member.label(), text::format_size(after),
                                 text::format_size(quota)));
    }
  }
  bool has_cleared = false;
  for (const auto& alarm : survey.alarms) {
    if (alarm.type != etcd::Alarm::no_space || !full.empty() || !acts) continue;
    client.clear(alarm);
    has_cleared = true;
  }
  if (has_cleared) run.say("cleared the NOSPACE alarm");
  if (!full.empty()) {
    run.warn("the NOSPACE alarm stays: " + text::join(full, ", ") +
             ". Delete keys and run `etcdboot defrag --compact`, which drops all history; or on each node, "
             "`etcdboot apply --local --etcd-arg quota-backend-bytes=BYTES`");
  }
  return {Value::map({{"members", members}, {"alarmCleared", has_cleared}}), full.empty() ? Exit::ok : Exit::failed};
}

}  // namespace etcdboot::phases
