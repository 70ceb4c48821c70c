#include "lib/cluster/alarms.hpp"

namespace etcdboot::cluster {
namespace {

enum class WhichAlarms { stale, all };

bool clear_alarms(const etcd::Client& model, Events& events, Duration patience, WhichAlarms which) {
  const bool only_stale = which == WhichAlarms::stale;
  auto client = model.at(model.endpoints());
  bool has_cleared = false;
  etcd::retrying(client, patience, [&] {
    const auto alarms = client.alarms();
    // The member list is read after the alarms, so it has every member that had an alarm and is still there.
    const auto list = only_stale && !alarms.empty() ? client.members() : etcd::MemberList();
    for (const auto& alarm : alarms) {
      if (only_stale && (alarm.member_id == 0 || list.find(alarm.member_id) != nullptr)) continue;
      client.clear(alarm);
      has_cleared = true;
      events.step("cleared the " + alarm.name() + " alarm of " +
                  (only_stale ? "a member that is gone" : "the old cluster"));
    }
  });
  return has_cleared;
}

}  // namespace

bool clear_stale_alarms(const etcd::Client& client, Events& events, Duration patience) {
  return clear_alarms(client, events, patience, WhichAlarms::stale);
}

void clear_all_alarms(const etcd::Client& client, Events& events, Duration patience) {
  clear_alarms(client, events, patience, WhichAlarms::all);
}

}  // namespace etcdboot::cluster
