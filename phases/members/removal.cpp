#include "phases/members/removal.hpp"

#include "lib/cluster/membership.hpp"
#include "phases/commands.hpp"

namespace etcdboot::phases {

void take_member_out(Run& run, etcd::Client& client, const cluster::Survey& survey, const cluster::MemberHealth& seat) {
  const auto id = seat.member.id;
  // Another node's restart looks like a member that is down, so with the lock held elsewhere the verdict waits.
  if (!cluster::lock_holder(client) || survey.voters(id) == 0) cluster::check_removal(survey, seat);
  std::unique_ptr<cluster::Lock> lock;
  try {
    lock = take_lock(run, client, "the removal of " + seat.member.label());
  } catch (const etcd::Failure& failure) {
    if (failure.cause() != etcd::Cause::no_space) throw;
    run.warn("under the NOSPACE alarm no lock can be had; make sure that no other node is changing");
  }
  const auto now = cluster::take_survey(client, 3s);
  const auto* listed = now.find(id);
  if (listed == nullptr) return cluster::require_quorum(now);
  cluster::check_removal(now, *listed);
  hand_over_leadership(run, client, now, id);
  client.use(now.endpoints(id));
  if (lock) lock->use(now.endpoints(id));
  if (lock) lock->confirm();
  check_interrupt();
  const HoldSignals hold;
  cluster::remove_member(client, id, std::clamp<Duration>(run.timeout, 10s, 30s));
  run.say("removed " + seat.member.label() + " from the cluster");
}

Report remove_member(Run& run) {
  const auto local = inspect_node(run);
  auto client = client_for(run, local);
  const auto survey = survey_for_change(run, local, client);
  const auto& seat = cluster::find_member(survey, run.options.words.at(0));
  if (run.options.dry_run) {
    cluster::check_removal(survey, seat);
    run.say("would remove " + seat.member.label());
  } else {
    catch_signals();
    take_member_out(run, client, survey, seat);
    run.note(
        "this revokes nothing: that node's certificates read and write all of etcd until they expire. If it is still "
        "there, run `etcdboot reset --local` on it");
  }
  return {doc::Value::map(
      {{"id", etcd::to_string(seat.member.id)}, {"name", seat.member.name}, {"removed", !run.options.dry_run}})};
}

}  // namespace etcdboot::phases
