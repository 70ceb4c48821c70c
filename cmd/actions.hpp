#pragma once

#include <functional>

#include "cmd/arguments.hpp"
#include "cmd/output.hpp"

namespace etcdboot::phases {
struct World;
}

/// Each command from its flags to its request, and from its report to its output.
namespace etcdboot::cmd {

class Terminal;

struct Call {
  const Arguments& arguments;
  const phases::World& world;
  Terminal& terminal;
  /// Makes a silent dry run of another command, and returns why that would fail.
  std::function<std::vector<Problem>(const Strings& words)> rehearse;
};

Output run_init(const Call& call);
Output run_join(const Call& call);
Output run_up(const Call& call);
Output run_invite(const Call& call);
Output run_adopt(const Call& call);
Output run_apply(const Call& call);
Output run_reset(const Call& call);
Output run_recover(const Call& call);
Output run_defrag(const Call& call);

Output run_status(const Call& call);
Output run_doctor(const Call& call);
Output run_maintain(const Call& call);
Output run_timer_enable(const Call& call);
Output run_timer_disable(const Call& call);
Output run_rollout_wait(const Call& call);
Output run_rollout_cancel_downgrade(const Call& call);
Output run_member_list(const Call& call);
Output run_member_remove(const Call& call);
Output run_member_stop(const Call& call);
Output run_member_start(const Call& call);

Output run_config_validate(const Call& call);
Output run_config_explain(const Call& call);
Output run_config_view(const Call& call);
Output run_config_upload(const Call& call);

Output run_env(const Call& call);
Output run_config_print_external(const Call& call);

Output run_certs_check(const Call& call);
Output run_certs_renew(const Call& call);
Output run_certs_issue(const Call& call);
Output run_certs_list(const Call& call);
Output run_certs_revoke(const Call& call);
Output run_rotation_start(const Call& call);
Output run_rotation_status(const Call& call);
Output run_rotation_finish(const Call& call);
Output run_rotation_abort(const Call& call);

Output run_snapshot_save(const Call& call);
Output run_snapshot_list(const Call& call);
Output run_snapshot_verify(const Call& call);
Output run_snapshot_status(const Call& call);
Output run_snapshot_restore(const Call& call);
Output run_snapshot_export(const Call& call);

Output run_keys_usage(const Call& call);
Output run_keys_changes(const Call& call);
Output run_keys_restore(const Call& call);

}  // namespace etcdboot::cmd
