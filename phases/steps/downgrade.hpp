#pragma once

#include "phases/engine/executor.hpp"

/// etcd's downgrade, which lowers the versions of the members' data so that the minor before can run on it.
namespace etcdboot::phases {

/// Enables the downgrade unless it is enabled, and waits until every member's versions are at `target`.
/// `confirm_lock` is called just before it is enabled.
void lower_versions(const Executor& executor, ClusterAccess& access, const flags::Version& target,
                    const std::function<void()>& confirm_lock);
/// Returns once no downgrade is enabled.
void cancel_downgrade(const Executor& executor, ClusterAccess& access);
/// etcd ends a downgrade by itself, some seconds after the last member has gone back.
void await_end_if_all_are_back(const Executor& executor, ClusterAccess& access);

}  // namespace etcdboot::phases
