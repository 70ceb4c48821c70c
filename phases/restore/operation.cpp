#include "phases/restore/operation.hpp"

#include "lib/certs/keys.hpp"
#include "lib/certs/rollback.hpp"
#include "lib/cluster/alarms.hpp"
#include "lib/cluster/stored_config.hpp"
#include "lib/doc/json.hpp"
#include "lib/node/upkeep.hpp"
#include "lib/pki/store.hpp"
#include "phases/steps/certificate_files.hpp"
#include "phases/steps/node_files.hpp"
#include "phases/steps/waits.hpp"
#include "phases/trust/record.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {
namespace {

using Stop = supervisor::Service::Stop;

class RestoreOperation : public RecordedOperation<node::RestoreRecord> {
  using Stage = node::RestoreRecord::Stage;

 public:
  /// `source` is null for work that is resumed, which is either undone or only has to be started.
  RestoreOperation(Executor& executor, node::RestoreRecord record, std::unique_ptr<NewData> source,
                   certs::Certificates certificates)
      : RecordedOperation(executor, std::move(record)),
        service_(world_.supervisor.member()),
        source_(std::move(source)),
        certificates_(std::move(certificates)),
        next_(world_.saved_member(record_.new_member)),
        old_(record_.old_member.empty() ? next_ : world_.saved_member(record_.old_member)),
        data_(world_.files, next_) {}

  Progress progress() override {
    const auto installed = world_.supervisor.installed();
    if (record_.stage == Stage::starting)
      return installed.value_or(record_.new_member) == record_.new_member ? Progress::committed : Progress::superseded;
    // The member may have served if it has been set to start and the new data is in place.
    const bool may_have_served = record_.stage == Stage::installing && installed && !data_.has_staged();
    return may_have_served ? Progress::committed : Progress::undoable;
  }

  bool is_undone_on_failure() override { return record_.stage != Stage::starting && progress() == Progress::undoable; }

  std::vector<Part> parts() override {
    const auto run = [this] { start(); };
    if (!source_) return {run};
    return {[this] { stage(); }, [this] { swap(); }, run};
  }

  std::string undo() override {
    source_.reset();
    std::optional<Error> unfinished;
    try {
      world_.supervisor.tidy(executor_.timeout());
      if (record_.is_recovery) world_.supervisor.helper().stop({}, Stop::for_good, executor_.timeout());
    } catch (const Error& error) {
      unfinished = error;  // The helper works on a copy, so the member can come back all the same.
    }
    if (!unfinished || !data_.is_salvage_open()) data_.clear_staging();
    if (record_.stage != Stage::staging) bring_old_data_back();
    put_certificates_back(world_, next_.certificates_dir(), record_.certificates);
    if (!world_.supervisor.installed())
      record_.old_member.empty() ? service_.stop(next_, Stop::for_good, executor_.timeout()) : start_old();
    if (unfinished) throw Error(*unfinished);
    return "the node's data and " + old_.definition() + " are as they were";
  }

  Problem what_stays() const override {
    return {{}, "the new member may have taken writes, so its data stays", "run the same command again to finish"};
  }

 private:
  bool is_serving() const {
    return etcd::confirms(
        [&] { return node::Data(world_.files, old_).process() != 0 && own_client(world_, old_).status().leader != 0; });
  }

  void stage() {
    write_certificates(world_, next_.certificates_dir(), certificates_);
    data_.prepare();
    data_.clear_staging();
    // A restore keeps a member that still serves running for as long as it can.
    if (record_.is_recovery || !is_serving()) world_.api_server.hold_for_outage();
    const auto origin = source_->stage();
    auto fork = record_.history.forks.front();
    record_.revision = fork.revision = origin.contents.revision;
    const auto replaced = record_.history.replaced;
    record_.history = origin.history.child(std::move(fork));
    record_.history.replace(replaced);
    data_.finish_staging();
    world_.api_server.hold_for_outage();
    source_->check_again();
    world_.cancellation.check();
  }

  void swap() {
    const HoldCancellation hold(world_.cancellation);
    executor_.enter(record_, Stage::clearing);
    back_up_installed(world_, record_.stamp);
    if (world_.supervisor.installed()) world_.events.step("stopping etcd");
    service_.stop(old_, record_.old_member.empty() ? Stop::for_good : Stop::for_now, executor_.timeout());
    set_data_aside(world_, old_, record_.stamp);
    record_.had_data = !set_data_aside(world_, next_, record_.stamp).empty();
    executor_.enter(record_, Stage::installing);
    data_.install_staged();
    unserved_ = etcd::wal_fingerprint(world_.files, data_.wal_dir());
    executor_.enter(record_, Stage::starting);
    source_.reset();
  }

  void start() {
    const HoldCancellation hold(world_.cancellation);
    if (record_.stage != Stage::starting) executor_.enter(record_, Stage::starting);
    if (!unserved_ && data_.process() == 0)
      service_.restart(next_, next_, supervisor::Service::Restart::quickly, executor_.timeout());
    service_.start(next_);
    StartingMember starting(world_, service_, next_);
    try {
      starting.await_healthy(executor_.timeout());
    } catch (const supervisor::StartFailed& error) {
      give_up(error);
    }
    clear_alarms(starting.client());
    // A snapshot from the middle of a downgrade carries that along, and no member could join.
    if (starting.status().downgrade_target)
      world_.events.warn_on_failure([&] { starting.client().cancel_downgrade(); }, "see `etcdboot status`");
    tidy_keys(starting.client(), starting.status().cluster_id);
    save({starting.status().cluster_id, starting.status().member_id});
  }

  bool is_untouched() const { return unserved_ && unserved_ == etcd::wal_fingerprint(world_.files, data_.wal_dir()); }

  // etcd writes to its log before it serves, so only a log that is untouched after the stop proves it never served.
  [[noreturn]] void give_up(const Error& error) {
    if (is_untouched()) {
      world_.events.warn_on_failure([&] {
        service_.stop(next_, Stop::for_now, executor_.timeout());
        if (is_untouched()) executor_.enter(record_, Stage::installing);
      });
      if (record_.stage == Stage::installing) throw Error(error);
      service_.start(next_);
    }
    save(data_.wal().identity);
    executor_.close_journal();
    throw error.followed_by("the new data stays, since the member may have taken writes; the old data is set aside",
                            "correct the config with `etcdboot apply --local`, or restore another snapshot");
  }

  void save(etcd::Identity identity) const {
    auto state = record_.next;
    // Members may have joined since a run that was cut short, and a later command notes them.
    state.endpoints = state.peer_urls = {};
    state.begun = new_history(identity.cluster_id);
    // The new data may be from before the last upload that a timer has seen.
    node::clear_upkeep(world_.files);
    node::clear_restart_due(world_.files);
    save_member_state(world_, state, next_, identity);
  }

  // Alarms come back with the data, but are about the old cluster. etcd raises NOSPACE again if the database is still
  // full.
  void clear_alarms(const etcd::Client& client) const {
    world_.events.warn_on_failure([&] { cluster::clear_all_alarms(client, world_.events, executor_.timeout()); },
                                  "`etcdboot status` shows any alarm that is left");
  }

  /// Whether the value came with the restored data, and no command of the new cluster has written it.
  bool came_with_data(const etcd::KeyValue& value) const { return value.revision <= record_.revision; }

  void tidy_keys(etcd::Client& client, etcd::Id cluster_id) const {
    world_.events.warn_on_failure(
        [&] {
          etcd::retrying(client, executor_.timeout(), [&] {
            store_trust_if_lacking(client);
            store_history(client, cluster_id);
            store_config(client, record_.next.stored_config);
            // The holder of a lock that came with the data is gone.
            if (const auto lock = client.get(cluster::lock_key); lock.revision != 0 && came_with_data(lock))
              client.erase(cluster::lock_key);
          });
        },
        "check `etcdboot config view` before any node joins, and use `etcdboot config upload "
        "--replace --config FILE`");
  }

  cluster::History new_history(etcd::Id cluster_id) const {
    auto history = record_.history;
    if (history.forks.empty()) return {};
    history.name.cluster_id = cluster_id;
    history.forks.front().time = world_.clock.now();
    for (auto& each : history.replaced) each.time = each.time == 0 ? history.forks.front().time : each.time;
    return history;
  }

  void store_history(etcd::Client& client, etcd::Id cluster_id) const {
    const auto stored = client.get(cluster::history_key);
    if (record_.history.forks.empty() || !came_with_data(stored)) return;
    client.put_if(cluster::history_key, stored.revision, doc::to_json(new_history(cluster_id).to_json()));
  }

  // The snapshot may be from before a revocation or a rotation.
  void store_trust_if_lacking(etcd::Client& client) const {
    const auto stored = client.get(cluster::trust_key);
    const auto verdict = cluster::verify_trust(stored.value, pki::load(world_.files, next_.certificates_dir()));
    if (verdict.kind != cluster::TrustVerdict::Kind::accepted) put_trust_back(client, stored, verdict.trust);
  }

  // A restore has worked out the config that was asked for. A recovery keeps its data's, unless that has none, or one
  // that an earlier CA signed.
  void store_config(etcd::Client& client, const std::string& yaml) const {
    const auto stored = client.get(cluster::config_key);
    try {
      const auto present = cluster::verify_upload(stored, client.tls().authority, client.tls().revoked).yaml;
      if (!present.empty() && (present == yaml || record_.is_recovery || !came_with_data(stored))) return;
    } catch (const Error& error) {
      if (yaml.empty()) throw;
      if (cluster::unverified_config(stored.value) != yaml)
        world_.events.warn(std::string(error.what()) + "; replacing it with this node's");
    }
    if (yaml.empty()) return;
    client.put_if(
        cluster::config_key, stored.revision,
        cluster::sign_config(yaml, signing_pair(world_, executor_.observer.node(OnDamage::pass_over)), stored));
  }

  // Each step finds for itself whether it is done, so a full disk that keeps the stage from being saved does no harm.
  void bring_old_data_back() {
    const auto failed = record_.stamp + "-failed";
    const bool is_new_in_place = record_.stage == Stage::installing;
    if (is_new_in_place && !record_.had_data) set_data_aside(world_, next_, failed);
    try {
      executor_.enter(record_, Stage::undoing);
    } catch (const Error& error) {
      if (is_new_in_place && !record_.had_data) throw;
      world_.events.warn(error.what());
    }
    for (const auto& member : {next_, old_})
      note_set_aside(world_, node::Data(world_.files, member).bring_back(record_.stamp, failed));
  }

  void start_old() {
    // Even if the restart fails, the old member must be set to start.
    world_.events.warn_on_failure(
        [&] { service_.restart(old_, old_, supervisor::Service::Restart::quickly, executor_.timeout()); });
    service_.start(old_);
    try {
      StartingMember(world_, service_, old_).await_alive(executor_.timeout());
    } catch (const Error& error) {
      world_.events.warn(std::string("the old member is set to start, and does not run: ") + error.what());
    }
  }

  supervisor::Service& service_;
  std::unique_ptr<NewData> source_;
  certs::Certificates certificates_;
  member::Spec next_;
  member::Spec old_;
  node::Data data_;
  /// The new data's fingerprint before its first start. Only the run that installed the data knows it.
  std::optional<std::string> unserved_;
};

}  // namespace

void restore_member(Executor& executor, const NodeView& node, const RestorePlan& plan,
                    std::unique_ptr<NewData> source) {
  const auto& world = executor.world;
  const auto& member = plan.rendered.member();
  world.supervisor.fetch_program(member, supervisor::OnMissing::fail, executor.timeout());
  auto certificates = certs::make_certificates(plan.certificates, world.clock.now());
  node::RestoreRecord record{source->is_recovery(), node::RestoreRecord::Stage::staging,
                             node.installed ? node.installed->text() : "", member.text()};
  record.history = cluster::History().child(plan.fork);
  record.history.replace(plan.replaced);
  if (member.certificates_dir() == node.certificates_dir)
    record.certificates = certs::replaced_certificates(node.certificates, certificates.bundle);
  record.inputs = executor.intent().inputs;
  record.stamp = fresh_stamp(world);
  record.next = plan.next;
  RestoreOperation operation(executor, std::move(record), std::move(source), std::move(certificates));
  executor.execute(operation);
}

std::unique_ptr<Operation> resume(Executor& executor, const node::RestoreRecord& record) {
  return std::make_unique<RestoreOperation>(executor, record, nullptr, certs::Certificates());
}

}  // namespace etcdboot::phases
