#include <fmt/core.h>

#include "lib/pki/store.hpp"
#include "lib/render/machine.hpp"
#include "lib/render/needs.hpp"
#include "phases/common/aside.hpp"
#include "phases/common/workflow.hpp"
#include "phases/init/founding.hpp"

namespace etcdboot::phases {
namespace {

using manifest::Manifest;

// A dry run needs no root, and so makes do without what only root can read.
template <class Read>
auto if_readable(const Run& run, Read read) -> decltype(read()) {
  try {
    return read();
  } catch (const Error& error) {
    if (!run.options.dry_run) throw;
    run.detail(error.what());
    return {};
  }
}

// Rendering never unseals a member.
flags::Membership membership_on_disk(const Run& run) {
  const auto state = if_readable(run, [&] { return node::load_state(run.files); });
  auto manifest = if_readable(run, [&] { return read_installed(run); });
  if (manifest ? !manifest->is_sealed() : state.member_id == 0) return {};
  if (!manifest && !state.manifest.empty()) manifest = Manifest::parse(state.manifest, node::state_dir);
  flags::Membership membership{state.joined_by.empty() ? flags::Stage::seal : flags::Stage::member};
  if (!manifest) return membership;
  membership.peers = manifest->peers();
  membership.listed_for = manifest->peer_urls();
  if (membership.stage == flags::Stage::member) membership.name = manifest->name();
  return membership;
}

render::Plan plan_founder(Founding& founding, bool may_be_elsewhere) {
  auto& run = founding.run;
  auto inputs = founding.given.inputs();
  inputs.may_be_elsewhere = may_be_elsewhere;
  // The CA is the same for every node, and is often made on a machine that is none.
  if (run.options.phase == "certs/etcd-ca") {
    pki::Needs needs = render::read_needs(inputs, founding.given.diagnostics);
    raise_file_problems(run, founding.given);
    run.settle(founding.given.diagnostics);
    return {{}, {}, {}, {}, std::move(needs)};
  }
  Diagnostics ignored;
  const auto machine = render::choose_machine(inputs, run.facts(), ignored);
  if (machine.is_here || run.files.is_rooted()) inputs.membership = membership_on_disk(run);
  return render_checked(run, inputs, founding.given.diagnostics);
}

void describe_certificate(Founding& founding, pki::Role role) {
  auto& run = founding.run;
  const auto& needs = founding.plan.needs;
  const auto have = if_readable(run, [&] { return pki::load(run.files, needs.directory); });
  std::vector<pki::Role> others;
  for (const auto& each : pki::roles) {
    if (each.role != role && each.role != pki::Role::ca) others.push_back(each.role);
  }
  try {
    const bool is_needed = pki::find_faults(have, needs, others).contains(role);
    run.say((is_needed ? "would write " : "would keep ") + pki::certificate_path(needs.directory, role));
  } catch (const Error& error) {
    if (!run.options.phase.empty()) throw;
    run.warn(error.what());
  }
}

void certificate_phase(Founding& founding, pki::Role role) {
  if (founding.run.options.dry_run) return describe_certificate(founding, role);
  const auto& certificates = founding_certificates(founding);
  if (!certificates.issued.contains(role))
    return founding.run.say("keeping " + pki::certificate_path(founding.plan.needs.directory, role));
  write_certificate(founding.run, founding.plan.needs.directory, certificates, role);
}

void start_founder(Founding& founding, const std::optional<Manifest>& installed) {
  auto& run = founding.run;
  const auto& manifest = founding.plan.manifest;
  run.node_id();
  node::Journal journal{"init", "starting"};
  journal.new_manifest = manifest.text();
  journal.new_peer_urls = find_founders(founding);
  if (journal.new_peer_urls.empty() && !manifest.settings().has("discovery") &&
      !manifest.settings().has("discovery-endpoints"))
    journal.new_peer_urls = manifest.peer_urls();
  node::save_journal(run.files, founding.journal.emplace(journal));
  auto& pod = founding.pod.emplace(run);
  pod.fetch_image(manifest.image());
  // After a crash the kubelet waits for up to five minutes before it tries again, unless the pod is new.
  if (installed && (installed->text() != manifest.text() || !pod.under_kubelet().is_running()))
    return pod.restart(*installed, manifest);
  pod.start(manifest);
}

void manifest_phase(Founding& founding) {
  auto& run = founding.run;
  const auto& manifest = founding.plan.manifest;
  if (run.options.dry_run) {
    founding.report.data = manifest.pod();
    return run.say(std::string("would write ") + manifest::file);
  }
  const auto installed = read_installed(run);
  if (installed && contains(founding.selected, "wait") && node::load_state(run.files).member_id != 0) {
    // The cluster has formed, so a restart needs the lock, which only seal and apply take.
    if (!installed->runs_as(manifest))
      run.warn("the config differs from the running member's; run `etcdboot apply` after init");
    return run.say(std::string("keeping ") + manifest::file);
  }
  if (installed) refuse_empty_start(run, *installed, manifest);
  node::Data(run.files, manifest).prepare();
  if (contains(founding.selected, "wait")) {
    start_founder(founding, installed);
  } else {
    run.files.write(manifest::file, manifest.text());
  }
  run.say((installed && installed->text() == manifest.text() ? "keeping " : "wrote ") + std::string(manifest::file));
}

void show_join_command(Founding& founding) {
  const auto manifest = read_installed(founding.run).value_or(founding.plan.manifest);
  const auto endpoints = manifest.client_urls();
  founding.report.data = doc::Value::map(
      {{"name", manifest.name()},
       {"endpoints", net::to_strings(endpoints)},
       {"inviteCommand", "etcdboot invite NAME ADDRESS --file NAME.invite"},
       {"joinCommand", "etcdboot join --control-plane --invite NAME.invite"},
       {"joinWithCACommand",
        "etcdboot join " + (endpoints.empty() ? "ENDPOINT" : endpoints.front().host_port()) + " --control-plane"}});
}

// A dry run says what these would do.
Phase<Founding> live_phase(const char* name, const char* help, void (*act)(Founding&)) {
  return {{name, help}, [=](Founding& founding) {
            if (!founding.run.options.dry_run || founding.run.options.phase == "preflight") return act(founding);
            founding.run.detail("skipped in a dry run");
          }};
}

std::vector<Phase<Founding>> founding_phases() {
  std::vector<Phase<Founding>> phases{live_phase("preflight", "Check the host, DNS and the peers", preflight_init)};
  for (const auto& each : pki::roles) {
    phases.push_back({{std::string("certs/") + each.name, std::string("Write ") + each.purpose},
                      [&each](Founding& founding) { certificate_phase(founding, each.role); }});
  }
  phases.push_back({{"etcd/local", "Write the static pod manifest; this never uses the network"}, manifest_phase});
  phases.push_back(live_phase("wait", "Wait until etcd is healthy and all founders have started", await_founders));
  phases.push_back(live_phase("upload-config", "Store the cluster-wide config in etcd", upload_first_config));
  phases.push_back(live_phase("seal", "Restart the member so that it can never found a second cluster", seal_founder));
  phases.push_back(live_phase("show-join-command", "Print the commands that add a member", show_join_command));
  return phases;
}

// On a node that has a member, init makes sure that it runs and changes nothing. False if there is founding to do.
bool keep_existing_member(Founding& founding) {
  auto& run = founding.run;
  const auto local = inspect_node(run, founding.plan.needs.directory);
  refuse_wiped_member(run, local);
  if (!local.manifest || founding.journal) return false;
  const auto& manifest = *local.manifest;
  const bool is_half_founded =
      !manifest.is_sealed() && local.state.member_id == 0 && manifest.text() == founding.plan.manifest.text();
  if (is_half_founded || local.identity.member_id == 0) return false;
  if (!local.installed) run.say("putting this member's manifest back");
  Pod pod(run);
  pod.start(manifest);
  pod.await_answer(client_tls(run, local.certificates, manifest));
  run.say("this node already runs the member " + manifest.name() + "; nothing to do. `etcdboot apply` changes it");
  if (!manifest.is_sealed()) run.warn("the member is not sealed; run `etcdboot init phase seal`");
  show_join_command(founding);
  return true;
}

}  // namespace

std::vector<PhaseInfo> init_phases() {
  const auto phases = founding_phases();
  return {phases.begin(), phases.end()};
}

Report init(Run& run) {
  const auto selected = select_phases(run, init_phases());
  Founding founding{run, read_given(run, config::Node::Kind::init), selected};
  const auto& phase = run.options.phase;
  const bool writes_files_only =
      phase.starts_with("certs") || phase.starts_with("etcd") || phase == "show-join-command";
  const bool reads_manifest_only = (phase == "wait" || phase == "seal") && run.options.configs.empty();
  if (reads_manifest_only) {
    raise_file_problems(run, founding.given);
  } else {
    founding.plan = plan_founder(founding, run.options.dry_run || run.files.is_rooted() || phase.starts_with("certs"));
  }
  if (!run.options.dry_run && !writes_files_only) {
    founding.journal = run.begin_changes();
    refuse_other_work(founding.journal, "init");
    if (contains(selected, "seal")) resume_seal(founding);
    if (phase.empty() && keep_existing_member(founding)) return founding.report;
  }
  try {
    run_phases(run, founding_phases(), selected, founding);
  } catch (const Error& error) {
    if (!founding.journal || error.status() != Exit::failed) throw;
    throw error.followed_by("init is not finished; the manifest and the data stay, since this member may have voted",
                            "run init again to go on, or `etcdboot reset --local` to give up");
  }
  if (founding.journal && contains(selected, "wait") && founding.journal->stage != "sealing")
    node::clear_journal(run.files);
  return founding.report;
}

}  // namespace etcdboot::phases
