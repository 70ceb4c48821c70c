#include "phases/reset/operation.hpp"

#include "lib/pki/store.hpp"
#include "lib/text/path.hpp"
#include "phases/steps/node_files.hpp"
#include "phases/steps/timer.hpp"
#include "phases/steps/waits.hpp"

namespace etcdboot::phases {
namespace {

class ResetOperation : public RecordedOperation<node::ResetRecord> {
 public:
  /// A purge rests on the user's consent, so it is never resumed.
  ResetOperation(Executor& executor, node::ResetRecord record, const Clearing& clearing)
      : RecordedOperation(executor, std::move(record)),
        files_(world_.files),
        purges_(clearing.purges),
        member_(world_.saved_member(record_.member)),
        data_(files_, member_),
        backup_(path::join(node::backups_dir, "reset.aside-" + record_.stamp)) {}

  const Cleared& cleared() const { return cleared_; }

  Progress progress() override {
    const auto id = data_.wal().identity.member_id;
    const bool has_new_data = id != 0 && ((record_.member_id != 0 && id != record_.member_id) ||
                                          (data_.has_set_aside(record_.stamp) && files_.exists(data_.database())));
    if (has_new_data || world_.supervisor.installed().value_or(record_.member) != record_.member)
      return Progress::superseded;
    const bool is_whole = data_.exists() && !data_.has_set_aside(record_.stamp) && !files_.exists(backup_ + "/pki");
    return is_whole && !record_.has_left ? Progress::undoable : Progress::committed;
  }

  // The user wants the member gone, so this run does not bring it back.
  bool is_undone_on_failure() override { return false; }
  bool can_do_without_journal() const override { return purges_; }
  bool is_live() const override { return data_.process() != 0; }

  std::vector<Part> parts() override {
    return {[this] { stop(); }, [this] { clear(); }};
  }

  std::string undo() override {
    auto& service = world_.supervisor.member();
    if (!record_.was_installed || world_.supervisor.installed()) return "";
    world_.events.warn_on_failure([&] {
      service.restart(member_, member_, supervisor::Service::Restart::quickly, executor_.timeout());
      StartingMember(world_, service, member_).await_alive(executor_.timeout());
    });
    service.start(member_);
    return "";
  }

  Problem what_stays() const override { return {{}, "the reset is not finished", "run the same command again"}; }

 private:
  void stop() {
    if (const auto text = world_.supervisor.installed()) {
      if (!purges_) files_.write(path::join(backup_, path::base_name(world_.supervisor.file())), *text);
      world_.events.step("removing " + world_.supervisor.file() + ", and stopping etcd");
    }
    world_.supervisor.member().stop(member_, supervisor::Service::Stop::for_fresh_start, executor_.timeout());
  }

  void clear() {
    const HoldCancellation hold(world_.cancellation);
    data_.clear_staging();
    auto moved = set_data_aside(world_, member_, record_.stamp);
    set_certificates_aside();
    purges_ ? node::clear_last_seen(files_) : node::back_up_state(files_, backup_);
    if (files_.exists(backup_)) {
      moved.push_back(backup_);
      world_.events.step("set the certificates, the " + member_.definition() + " and the node's config aside in " +
                         backup_);
    }
    node::State state;
    state.set_aside = node::load_state_or_none(files_).set_aside;
    for (const auto& path : moved) add_once(state.set_aside, path);
    cleared_ = purges_ ? Cleared{{}, purge(std::exchange(state.set_aside, {}))} : Cleared{moved};
    state.set_aside.empty() ? node::clear_state(files_) : node::save_state(files_, state);
    end_upkeep(world_);
  }

  // Certificates are small, and their folder may be on another disk, so they are copied and then removed.
  void set_certificates_aside() const {
    const auto directory = member_.certificates_dir();
    const auto set_aside = [&](const std::string& file, const std::string& place) {
      if (const auto content = files_.read(file); content && !purges_) files_.write(backup_ + place, *content);
      files_.remove(file);
    };
    const auto set_own_aside = [&](const std::string& file) {
      set_aside(file, "/pki" + file.substr(directory.size()));
    };
    // The CA goes last, so that nothing which depends on it is left without it.
    for (auto each = pki::roles.rbegin(); each != pki::roles.rend(); ++each) {
      if (each->role == pki::Role::ca && !record_.removes_ca) continue;
      if (each->role == pki::Role::ca) {
        for (const auto& file : {pki::revocations_path(directory), pki::trust_path(directory)}) {
          if (files_.exists(file)) set_own_aside(file);
        }
        for (const auto& file : node::spare_files(files_))
          set_aside(file, file.substr(std::string_view(node::state_dir).size()));
      }
      set_own_aside(pki::certificate_path(directory, each->role));
      set_own_aside(pki::key_path(directory, each->role));
    }
    node::clear_restart_due(files_);
  }

  Strings purge(Strings paths) const {
    paths = find_set_aside(world_, member_, std::move(paths));
    for (const auto& path : paths) {
      files_.remove_tree(path);
      world_.events.step("deleted " + path);
    }
    return paths;
  }

  const host::Files& files_;
  bool purges_;
  member::Spec member_;
  node::Data data_;
  std::string backup_;
  Cleared cleared_;
};

}  // namespace

Strings find_set_aside(const World& world, const member::Spec& member, Strings noted) {
  for (const auto& path : node::Data(world.files, member).set_aside_here()) add_once(noted, path);
  std::erase_if(noted,
                [&](const std::string& path) { return !node::Data::is_set_aside(path) || !world.files.exists(path); });
  return noted;
}

Cleared clear_node(Executor& executor, const NodeView& node, const member::Spec& member, const Clearing& clearing,
                   const ResetPlan& plan) {
  node::ResetRecord record{member.text(),           fresh_stamp(executor.world),
                           node.identity.member_id, node.installed.has_value(),
                           plan.has_left,           !clearing.keeps_ca};
  if (const auto* earlier = node.unfinished<node::ResetRecord>()) {
    record.stamp = earlier->stamp;
    record.was_installed = earlier->was_installed;
  }
  ResetOperation operation(executor, record, clearing);
  executor.execute(operation);
  return operation.cleared();
}

std::unique_ptr<Operation> resume(Executor& executor, const node::ResetRecord& record) {
  // Only another command resumes a reset, and the CA may have been put here for that command.
  auto keeping_ca = record;
  const auto directory = executor.world.saved_member(record.member).certificates_dir();
  if (executor.world.files.exists(pki::certificate_path(directory, pki::Role::ca))) keeping_ca.removes_ca = false;
  return std::make_unique<ResetOperation>(executor, keeping_ca, Clearing());
}

}  // namespace etcdboot::phases
