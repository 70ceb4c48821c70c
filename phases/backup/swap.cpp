#include "phases/backup/swap.hpp"

#include "lib/cluster/stored_config.hpp"
#include "lib/pki/store.hpp"
#include "phases/common/aside.hpp"
#include "phases/common/checks.hpp"

namespace etcdboot::phases {
namespace {

using manifest::Manifest;

// The stages are "staging", "clearing" (the old data moves aside), "installing", "starting" and "undoing".
class Swap {
 public:
  Swap(Run& run, node::Journal journal)
      : run_(run),
        journal_(std::move(journal)),
        next_(Manifest::parse(journal_.new_manifest, node::state_dir)),
        old_(journal_.old_manifest.empty() ? next_ : Manifest::parse(journal_.old_manifest, node::state_dir)),
        data_(run.files, next_),
        pod_(run) {}

  Pod& pod() { return pod_; }
  const node::Data& data() const { return data_; }
  bool may_have_served() {
    return journal_.stage == "starting" && (pod_.under_kubelet().is_running() || data_.process() != 0);
  }

  void enter(const char* stage) { node::enter_stage(run_.files, journal_, stage); }

  etcd::Status go_forward() {
    const HoldSignals hold;
    if (journal_.stage == "clearing") {
      if (!journal_.old_manifest.empty()) back_up_manifest(run_, old_, journal_.stamp);
      pod_.stop(old_);
      set_data_aside(run_, old_, journal_.stamp);
      set_data_aside(run_, next_, journal_.stamp);
      enter("installing");
    }
    if (journal_.stage == "installing") {
      data_.install_staged();
      enter("starting");
    }
    pod_.under_kubelet().await_cleanup();
    pod_.start(next_);
    etcd::Client client(next_.local_endpoints(),
                        client_tls(run_, pki::load(run_.files, next_.certificates_dir()), next_));
    auto status = pod_.await_healthy(client.tls());
    // The lock comes back with the data, and its holder is gone.
    etcd::retrying(run_.timeout, [&] { client.erase(cluster::lock_key); });
    auto state = journal_.next;
    state.member_id = status.member_id;
    state.cluster_id = status.cluster_id;
    state.endpoints = state.peer_urls = {};
    state.manifest = next_.text();
    state.set_aside = node::load_state(run_.files).set_aside;
    store_config_if_lacking(client, state.stored_config);
    node::save_state(run_.files, state);
    node::clear_journal(run_.files);
    return status;
  }

  void undo() {
    const HoldSignals hold;
    clear_helper(run_);
    if (journal_.stage == "installing" || journal_.stage == "starting") {
      pod_.stop(next_);
      set_data_aside(run_, next_, journal_.stamp + "-failed");
      enter("undoing");
    }
    data_.clear_staging();
    data_.bring_back(journal_.stamp);
    node::Data(run_.files, old_).bring_back(journal_.stamp);
    pki::save(run_.files, old_.certificates_dir(), journal_.old_certificates);
    if (!journal_.old_manifest.empty() && !pod_.under_kubelet().is_installed()) {
      pod_.under_kubelet().await_cleanup();
      pod_.start(old_);
    }
    node::clear_journal(run_.files);
  }

 private:
  // The data may hold no config, or one that an earlier CA signed.
  void store_config_if_lacking(etcd::Client& client, const std::string& yaml) {
    try {
      try {
        if (!read_stored_config(client).empty()) return;
      } catch (const Error& error) {
        if (yaml.empty()) throw;
        run_.warn(std::string(error.what()) + "; replacing it with this node's");
      }
      if (yaml.empty()) return;
      client.put_if(cluster::config_key, client.get(cluster::config_key).revision,
                    cluster::sign_config(yaml, signing_pair(run_, inspect_node(run_))));
    } catch (const Error& error) {
      run_.warn(std::string(error.what()) + "; run `etcdboot config upload --replace` before any node joins");
    }
  }

  Run& run_;
  node::Journal journal_;
  Manifest next_;
  Manifest old_;
  node::Data data_;
  Pod pod_;
};

}  // namespace

Refounding plan_refounding(Run& run, const Local& local, Recalled recalled, const Diagnostics& earlier,
                           std::uint64_t bytes) {
  auto& membership = recalled.inputs.membership;
  membership.peers.clear();
  membership.srv_fits = false;
  Refounding result{render_checked(run, recalled.inputs, earlier), {}, std::move(recalled.next)};
  const auto& plan = result.plan;
  require_live_changes(plan.image.release);
  if (run.options.dry_run) return result;
  result.certificates = member_certificates(run, plan.needs);
  Checks checks(run);
  check_names(checks, plan, {});
  check_kubelet(checks);
  check_manifests_folder(checks);
  check_ports(checks, plan.manifest, local.installed);
  check_disk(checks, plan.manifest, bytes);
  check_certificates(checks, plan.manifest, result.certificates.bundle);
  checks.raise();
  return result;
}

etcd::Status refound(Run& run, const Local& local, const Refounding& refounding, const std::string& inputs,
                     const std::function<void(Pod&)>& stage_data) {
  const auto& plan = refounding.plan;
  run.node_id();
  node::Journal journal{run.command(), "staging"};
  journal.old_manifest = local.installed ? local.installed->text() : "";
  journal.new_manifest = plan.manifest.text();
  if (local.installed) journal.old_certificates = local.certificates;
  journal.inputs = inputs;
  journal.stamp = fresh_stamp();
  journal.next = refounding.next;
  Swap swap(run, journal);
  require_image(run, swap.pod(), plan.image.reference);
  swap.enter("staging");
  try {
    write_certificates(run, plan.needs.directory, refounding.certificates);
    swap.data().prepare();
    swap.data().clear_staging();
    stage_data(swap.pod());
    swap.data().finish_staging();
    check_interrupt();
    swap.enter("clearing");
    return swap.go_forward();
  } catch (const Error& error) {
    if (swap.may_have_served())
      throw error.followed_by("the new member runs, and may have taken writes, so it stays",
                              "run the same command again to finish");
    try {
      swap.undo();
    } catch (const Error& second) {
      throw error.followed_by(std::string("putting the node back is not finished: ") + second.what(),
                              "run the same command again; it finishes that first");
    }
    throw error.followed_by("the node's data and manifest are as they were");
  }
}

std::optional<etcd::Status> resume_refounding(Run& run, const std::optional<node::Journal>& journal,
                                              const std::string& inputs) {
  // Whatever else was cut short, this is the way out of it, and its journal gives way.
  if (!journal || (journal->command != "snapshot restore" && journal->command != "recover")) return std::nullopt;
  Swap swap(run, *journal);
  if (journal->stage == "staging" || journal->stage == "undoing") {
    run.say("undoing the " + journal->command + " that was cut short");
    swap.undo();
    return std::nullopt;
  }
  const bool is_same = journal->command == run.command() && journal->inputs == inputs;
  run.say("finishing the " + journal->command + " that was cut short");
  try {
    const auto status = swap.go_forward();
    return is_same ? std::optional(status) : std::nullopt;
  } catch (const Error& error) {
    if (swap.may_have_served()) throw;
    swap.undo();
    throw error.followed_by("the node's data and manifest are as they were before; the new data is set aside");
  }
}

Report refounding_report(const Run& run, const etcd::Status& status, const Strings& former) {
  if (!former.empty()) {
    run.note("before these former members start again, run `etcdboot reset --local` on each, and then join it anew: " +
             text::join(former, ", "));
  }
  return {doc::Value::map({{"id", etcd::to_string(status.member_id)},
                           {"clusterId", etcd::to_string(status.cluster_id)},
                           {"revision", status.revision},
                           {"formerMembers", former}})};
}

}  // namespace etcdboot::phases
