#include "phases/engine/unfinished.hpp"

namespace etcdboot::phases {

bool is_rerun(const node::Journal& journal, const Intent& intent) {
  const auto command = node::command_of(journal);
  const bool is_part_of_up = intent.command == "up" && (command == "init" || command == "join");
  if (command != intent.command && !is_part_of_up) return false;
  if (const auto* join = std::get_if<node::JoinRecord>(&journal)) return join->inputs == intent.inputs;
  if (const auto* refound = std::get_if<node::RestoreRecord>(&journal)) return refound->inputs == intent.inputs;
  return true;
}

Settlement decide_settlement(const node::Journal& journal, Progress standing, const Intent& intent) {
  if (standing == Progress::superseded) return Settlement::drop;
  if (intent.on_unfinished == OnUnfinished::discard) return Settlement::hand_over;
  const bool is_same = is_rerun(journal, intent);
  // A rerun of init may bring a corrected config. A reset must still leave the cluster, and needs the certificates.
  if (is_same && std::holds_alternative<node::InitRecord>(journal)) return Settlement::hand_over;
  if (standing == Progress::committed)
    return is_same && std::holds_alternative<node::ResetRecord>(journal) ? Settlement::hand_over : Settlement::finish;
  // A join needs no consent from the user, and its learner may have spent a long time catching up.
  const auto* join = std::get_if<node::JoinRecord>(&journal);
  return is_same && join != nullptr && join->stage != node::JoinRecord::Stage::undoing ? Settlement::finish
                                                                                       : Settlement::undo;
}

}  // namespace etcdboot::phases
