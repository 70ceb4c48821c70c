#pragma once

#include "lib/cluster/survey.hpp"
#include "lib/diag/finding.hpp"

/// What an alarm means, and how to clear it.
namespace etcdboot::phases {

/// Whether the alarm names a member that a quorum no longer lists.
bool is_stale(const etcd::Alarm& alarm, const cluster::Survey& survey);
Finding describe_alarm(const etcd::Alarm& alarm, const cluster::Survey& survey);
/// For a joiner: no alarm would be left once the member `replaced`, which may be 0, is removed.
Findings check_alarms_end(const cluster::Survey& survey, etcd::Id replaced);
/// Warns if the data that a new cluster is to start from was found to be corrupt. `own` is that data's member, or 0.
Findings check_not_corrupt(const std::vector<etcd::Alarm>& alarms, etcd::Id own, const std::string& subject);

}  // namespace etcdboot::phases
