#pragma once

#include "lib/cluster/survey.hpp"
#include "phases/checks/founders.hpp"
#include "phases/engine/executor.hpp"

/// Founding. Once the member is set to start it may vote, and from then on nothing is undone.
namespace etcdboot::phases {

/// `parts` call the functions below that this run includes.
std::unique_ptr<Operation> found_operation(Executor& executor, node::InitRecord record,
                                           std::vector<Operation::Part> parts);
std::unique_ptr<Operation> resume(Executor& executor, const node::InitRecord& record);

/// Holds the roll call if the member has no data, and sets it to start.
void start_founder(Executor& executor, const render::Plan& plan, const Founders& founders);
/// Waits until the member is healthy and all founders have started, and notes the membership. `expected` are the
/// founders' peer URLs, if they are known.
void await_founders(Executor& executor, const member::Spec& member, const net::Urls& expected);
/// Stores the config unless another founder was first. Returns the one that is stored.
std::string store_first_config(Executor& executor, const std::string& yaml);

cluster::Survey await_all_voters(const Executor& executor, etcd::Client& client,
                                 bool (*is_ready)(const cluster::MemberHealth&));

}  // namespace etcdboot::phases
