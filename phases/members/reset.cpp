#include "lib/cluster/membership.hpp"
#include "lib/pki/store.hpp"
#include "lib/text/path.hpp"
#include "phases/commands.hpp"
#include "phases/common/aside.hpp"
#include "phases/common/checks.hpp"
#include "phases/common/given.hpp"
#include "phases/common/pod.hpp"
#include "phases/members/removal.hpp"

namespace etcdboot::phases {
namespace {

using manifest::Manifest;

// A purge may be how a full disk is freed, so there it does without the records that guard against a kill.
template <class Write>
void keep_record(const Run& run, Write write) {
  try {
    write();
  } catch (const Error& error) {
    if (!run.options.purge) throw;
    run.warn(error.what());
  }
}

// Without a manifest, the config says where a member's files would be.
Manifest presumed_manifest(Run& run) {
  auto given = read_documents(run);
  raise_file_problems(run, given);
  auto inputs = given.inputs();
  inputs.may_be_elsewhere = true;
  Diagnostics ignored;
  return render::render(inputs, run.facts(), ignored).manifest;
}

void leave_cluster(Run& run, Local local, const std::optional<node::Journal>& journal) {
  const bool may_be_listed = local.identity.member_id != 0 || (local.manifest && local.manifest->is_sealed()) ||
                             (journal && journal->command == "join");
  if (!may_be_listed) return;
  const auto* const way_out = "if the cluster is gone, or this member is removed already, pass --local";
  if (!local.manifest)
    throw Error(Exit::preflight, "this node has a member's data, but no manifest to find its cluster by", way_out);
  cluster::Survey survey;
  std::optional<etcd::Client> client;
  try {
    survey = survey_for_change(run, local, client.emplace(client_for(run, local)));
  } catch (const Error& error) {
    throw error.followed_by("this node cannot leave the cluster, so nothing was changed", way_out);
  }
  const auto* seat = own_seat(local, survey);
  if (seat == nullptr) return run.say("this node is not in the member list");
  if (run.options.dry_run) {
    cluster::check_removal(survey, *seat);
    return run.say("would remove " + seat->member.label() + " from the cluster");
  }
  Checks checks(run);
  if (local.installed && node::Data(run.files, *local.installed).process() != 0) check_kubelet(checks);
  checks.raise();
  // Once it is removed this member answers no more, and a rerun must still find the others.
  run.node_id();
  auto state = node::load_state(run.files);
  note_membership(state, survey, seat->member.id);
  if (survey.voters(seat->member.id) > 0) keep_record(run, [&] { node::save_state(run.files, state); });
  take_member_out(run, *client, survey, *seat);
}

// They are small, and their folder may be another disk, so they are copied and then removed.
void set_certificates_aside(const Run& run, const std::string& directory, const std::string& backup) {
  // The CA goes last, so that leaves are never left without it.
  for (auto each = pki::roles.rbegin(); each != pki::roles.rend(); ++each) {
    if (each->role == pki::Role::ca && run.options.keep_ca) continue;
    for (const auto& file : {pki::certificate_path(directory, each->role), pki::key_path(directory, each->role)}) {
      if (const auto content = run.files.read(file); content && !run.options.purge)
        run.files.write(backup + "/pki" + file.substr(directory.size()), *content);
      run.files.remove(file);
    }
  }
}

Strings purge(const Run& run, Strings paths, const node::Data& data) {
  for (const auto& name : run.files.list(data.directory())) {
    if (name.starts_with("member.")) add_once(paths, path::join(data.directory(), name));
  }
  std::erase_if(paths,
                [&](const std::string& path) { return !node::Data::is_set_aside(path) || !run.files.exists(path); });
  for (const auto& path : paths) {
    run.files.remove_tree(path);
    run.say("deleted " + path);
  }
  return paths;
}

Report clear_node(Run& run, const Manifest& manifest, const std::string& stamp) {
  const auto& files = run.files;
  const node::Data data(files, manifest);
  const auto backup = path::join(node::backups_dir, "reset.aside-" + stamp);
  clear_helper(run);
  if (const auto text = files.read(manifest::file)) {
    if (!run.options.purge) files.write(path::join(backup, "etcd.yaml"), *text);
    run.say(std::string("removing ") + manifest::file + ", and waiting for etcd to stop");
  }
  Pod pod(run);
  pod.stop(manifest);
  const HoldSignals hold;
  data.clear_staging();
  auto moved = set_data_aside(run, manifest, stamp);
  set_certificates_aside(run, manifest.certificates_dir(), backup);
  node::State state;
  state.set_aside = node::load_state(files).set_aside;
  if (!run.options.purge) node::back_up_state(files, backup);
  if (files.exists(backup)) {
    moved.push_back(backup);
    run.say("set the certificates, the manifest and the node's config aside in " + backup);
  }
  for (const auto& path : moved) add_once(state.set_aside, path);
  Strings deleted;
  if (run.options.purge) {
    deleted = purge(run, std::exchange(state.set_aside, {}), data);
    moved.clear();
  }
  if (state.set_aside.empty()) node::clear_state(files);
  if (!state.set_aside.empty()) node::save_state(files, state);
  node::clear_journal(files);
  pod.under_kubelet().await_cleanup();  // An init or join may follow at once.
  return {doc::Value::map({{"setAside", moved}, {"deleted", deleted}})};
}

std::string reset_question(const Run& run, const Manifest& manifest) {
  const auto& options = run.options;
  return std::string(options.local ? "Stop etcd here, without leaving the cluster"
                                   : "Leave the cluster, stop etcd here") +
         ", and " + (options.purge ? "DELETE for good" : "set aside") + " its certificates and its data in " +
         manifest.data_dir() + "?";
}

}  // namespace

Report reset(Run& run) {
  auto journal = run.options.dry_run ? std::nullopt : run.begin_changes();
  auto local = inspect_node(run);
  const auto manifest = local.manifest ? *local.manifest : presumed_manifest(run);
  if (!local.manifest && local.identity.member_id == 0) local.identity = node::Data(run.files, manifest).identity();
  const bool has_left = journal && journal->command == "reset";
  if (!run.options.dry_run) run.ask(reset_question(run, manifest));
  if (const auto fault = run.options.dry_run || run.options.purge ? "" : run.files.write_fault(node::state_dir);
      !fault.empty()) {
    throw Error(Exit::preflight,
                std::string("nothing can be set aside in ") + node::state_dir + ": " + text::lower(fault),
                "free some space there; --purge needs none");
  }
  if (!run.options.local && !has_left) leave_cluster(run, local, journal);
  if (run.options.dry_run) {
    run.say("would stop etcd, and " + std::string(run.options.purge ? "delete" : "set aside") +
            " its certificates and " + node::Data(run.files, manifest).member_dir());
    return {doc::Value::map({{"setAside", Strings()}, {"deleted", Strings()}})};
  }
  run.node_id();
  if (!has_left) {
    journal = node::Journal{"reset", "clearing"};
    journal->old_manifest = manifest.text();
    journal->stamp = fresh_stamp();
    keep_record(run, [&] { node::save_journal(run.files, *journal); });
  }
  auto report = clear_node(run, manifest, journal.value_or(node::Journal()).stamp);
  if (run.options.local && !local.state.endpoints.empty()) {
    run.note("if the cluster lives on and still lists this member, run `etcdboot member remove " + manifest.name() +
             "` on another");
  }
  return report;
}

}  // namespace etcdboot::phases
