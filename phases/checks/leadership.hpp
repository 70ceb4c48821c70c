#pragma once

#include "lib/cluster/survey.hpp"

namespace etcdboot::phases {

/// The step that goes before a leader's restart or removal.
constexpr const char* moving_leadership = "move leadership to another member";

inline bool hands_over_leadership(const cluster::Survey& survey, etcd::Id member) {
  const auto* leader = survey.leader();
  return leader != nullptr && leader->member.id == member && !survey.endpoints(member).empty();
}

}  // namespace etcdboot::phases
