#pragma once

#include "lib/cluster/survey.hpp"
#include "lib/diag/finding.hpp"
#include "phases/views/node.hpp"

/// Whether a cluster can take a change safely. docs/refusals.md lists the checks.
namespace etcdboot::phases {

/// A quorum serves this node. `otherwise` is one more piece of advice, ending in "; ".
Findings check_quorum(const cluster::Survey& survey, const std::string& otherwise = "");
/// A quorum serves this node, and its release allows a live change.
Findings check_changeable(const cluster::Survey& survey);

bool answers_to(const etcd::Member& member, const std::string& name_or_id);
/// The member with this name or id. Throws an Error that lists the members if there is not exactly one.
const cluster::MemberHealth& find_member(const cluster::Survey& survey, const std::string& name_or_id);
/// The other voters keep quorum once this member is removed.
Findings check_removal(const cluster::Survey& survey, const cluster::MemberHealth& health);
/// The other voters keep quorum while this member restarts.
Findings check_restart(const cluster::Survey& survey, etcd::Id member);

/// For advice that knows no endpoint.
constexpr const char* replacing_join = "`etcdboot join --replace --invite FILE`, with a new invite";
ShellCommand member_remove_command(const std::string& name_or_id);
inline ShellCommand member_remove_command(etcd::Id member) { return member_remove_command(etcd::to_string(member)); }
enum class JoinAs { new_member, replacement };
std::string join_advice(const net::Urls& endpoints, const std::string& name, JoinAs role);
/// `danger` is what the command would do to a member that has lost its data.
Finding wiped_member(const NodeView& node, const std::string& danger);

constexpr const char* is_stopped_by_hand =
    "`etcdboot member stop` has stopped this node's member, and it stays so until `etcdboot member start`";

/// The step that goes before a leader's restart or removal.
constexpr const char* moving_leadership = "move leadership to another member";

inline bool hands_over_leadership(const cluster::Survey& survey, etcd::Id member) {
  const auto* leader = survey.leader();
  return leader != nullptr && leader->member.id == member && !survey.endpoints(member).empty();
}

}  // namespace etcdboot::phases
