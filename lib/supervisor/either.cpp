#include "lib/supervisor/either.hpp"

#include <utility>

#include "lib/node/user.hpp"
#include "lib/supervisor/static_pod/pod_user.hpp"
#include "lib/supervisor/static_pod/static_pod.hpp"
#include "lib/supervisor/systemd/systemd.hpp"
#include "lib/unit/unit.hpp"

namespace etcdboot::supervisor {
namespace {

class Choice {
 public:
  Choice(const host::Files& files, host::System& system, std::unique_ptr<Supervisor> pods,
         std::unique_ptr<Supervisor> units)
      : files(files), system(system), pods(std::move(pods)), units(std::move(units)), last_(this->pods.get()) {}

  Supervisor& of(const member::Spec& member) const { return unit::is_unit(member.text()) ? *units : *pods; }
  Supervisor& other_than(const Supervisor& one) const { return &one == pods.get() ? *units : *pods; }
  /// It reads nothing, which only root may. A unit that is masked has no size.
  bool has_member(const Supervisor& one) const {
    return files.exists(one.format().file()) && (&one == pods.get() || files.size_of_tree(unit::file) > 0);
  }
  /// That of a member which the command is about.
  Supervisor& take(const member::Spec& member) { return member.text().empty() ? current() : *(last_ = &of(member)); }
  /// That of the installed member, or else of the last that was taken.
  Supervisor& current() const { return has_member(*units) ? *units : has_member(*pods) ? *pods : *last_; }

  const host::Files& files;
  host::System& system;
  const std::unique_ptr<Supervisor> pods;
  const std::unique_ptr<Supervisor> units;

 private:
  Supervisor* last_;
};

// A unit's user is given the data, and a pod can be given it back only if it says whose it is.
Findings check_owner_is_named(const host::Files& files, const member::Spec& pod) {
  const auto owner = pod.data_dir().empty() ? std::nullopt : files.access(pod.data_dir());
  if (!owner || owner->user == 0 || user_of(pod)) return {};
  return {{ProblemId::etcd_user, pod.data_dir(),
           pod.data_dir() + " belongs to user " + std::to_string(owner->user) +
               ", whom the pod does not name, so a rollback could not give it back",
           "if the image runs as that user, first set runAsUser by a patch; if not, give the folder to root"}};
}

class EitherFormat : public Format {
 public:
  explicit EitherFormat(const Choice& choice) : choice_(choice) {}

  std::string file() const override { return choice_.current().format().file(); }

  std::string describe_absence() const override {
    const auto& pod = choice_.pods->format();
    if (!choice_.files.is_folder("/run/systemd/system")) return pod.describe_absence();
    return "neither " + pod.file() + " nor " + unit::file + " is there";
  }

  member::Spec parse(const std::string& text, const std::string& source) const override {
    const bool is_unit = unit::is_unit(text) || source.ends_with(unit::file);
    return (is_unit ? choice_.units : choice_.pods)->format().parse(text, source);
  }

  doc::Value to_value(const member::Spec& member) const override { return of(member).to_value(member); }

  member::Spec with_flags(const member::Spec& member, const FlagChanges& changes) const override {
    return of(member).with_flags(member, changes);
  }

  bool runs_alike(const member::Spec& a, const member::Spec& b) const override {
    return &of(a) == &of(b) && of(a).runs_alike(a, b);
  }

  std::vector<member::PartChange> other_differences(const member::Spec& a, const member::Spec& b) const override {
    return &of(a) == &of(b) ? of(a).other_differences(a, b) : std::vector<member::PartChange>();
  }

  Adopted adopt(const member::Spec& installed, const render::Inputs& inputs, const host::Facts& facts) const override {
    return of(installed).adopt(installed, inputs, facts);
  }

 private:
  const Format& of(const member::Spec& member) const { return choice_.of(member).format(); }

  const Choice& choice_;
};

class EitherMember : public Service {
 public:
  explicit EitherMember(Choice& choice) : choice_(choice) {}

  void start(const member::Spec& member) override {
    auto& wanted = choice_.take(member).member();
    if (auto* paused = std::exchange(paused_, nullptr); paused != nullptr && paused != &wanted)
      paused->stop({}, Stop::for_good, 0s);
    if (!change_kind(member, 0s)) wanted.start(member);
  }

  void stop(const member::Spec& running, Stop stop, Duration timeout) override {
    choice_.take(running);
    auto& service = choice_.current().member();
    service.stop(running, stop, timeout);
    paused_ = stop == Stop::for_now ? &service : nullptr;
  }

  void restart(const member::Spec& running, const member::Spec& next, Restart restart, Duration timeout) override {
    if (change_kind(next, timeout)) return;
    auto& wanted = choice_.take(next);
    // A change of kind was cut short, and the other's etcd may still be on its way out.
    if (&choice_.of(running) != &wanted && !choice_.has_member(wanted))
      choice_.of(running).member().stop(running, Stop::for_good, timeout);
    wanted.member().restart(running, next, restart, timeout);
  }

  std::optional<Pending> launching() override { return choice_.current().member().launching(); }
  std::string last_words() override { return choice_.current().member().last_words(); }

  /// False, with nothing done, unless a member of the other kind is installed. The two never run at once.
  bool change_kind(const member::Spec& next, Duration timeout) {
    auto& wanted = choice_.take(next);
    auto& other = choice_.other_than(wanted);
    const auto text = &choice_.current() == &other ? other.installed() : std::nullopt;
    if (!text) return false;
    const auto old = other.format().parse(*text, other.format().file());
    try {
      other.member().stop(old, Stop::for_good, timeout);
      if (choice_.system.is_root()) node::grant_access(choice_.files, next, {});
      choice_.files.is_rooted() ? wanted.install(next) : wanted.member().start(next);
    } catch (const Error&) {
      if (!choice_.has_member(wanted)) other.install(old);
      throw;
    }
    return true;
  }

 private:
  Choice& choice_;
  /// The service that was stopped for now, and keeps its definition for coming back.
  Service* paused_ = nullptr;
};

class EitherHelper : public Service {
 public:
  explicit EitherHelper(Choice& choice) : choice_(choice) {}

  void start(const member::Spec& member) override { (started_ = &choice_.take(member).helper())->start(member); }
  void stop(const member::Spec& running, Stop stop, Duration timeout) override { own().stop(running, stop, timeout); }
  void restart(const member::Spec& running, const member::Spec& next, Restart restart, Duration timeout) override {
    own().restart(running, next, restart, timeout);
  }
  std::optional<Pending> launching() override { return own().launching(); }
  std::string last_words() override { return own().last_words(); }

 private:
  Service& own() const { return started_ != nullptr ? *started_ : choice_.current().helper(); }

  Choice& choice_;
  Service* started_ = nullptr;
};

class Either : public Supervisor {
 public:
  Either(const host::Files& files, host::System& system, Clock& clock, net::Transport& transport, Events& events)
      : choice_(files, system, make_static_pod(files, system, clock, transport, events),
                make_systemd(files, system, clock, transport, events)) {}

  const Format& format() const override { return format_; }
  Service& member() override { return member_; }
  Service& helper() override { return helper_; }

  std::optional<std::string> installed() override {
    const auto unit = choice_.units->installed();
    return unit ? unit : choice_.pods->installed();
  }

  Findings check(const member::Spec& member, bool waits) override {
    auto& wanted = choice_.take(member);
    auto findings = wanted.check(member, waits);
    auto& other = choice_.other_than(wanted);
    if (!choice_.has_member(other)) return findings;
    if (choice_.has_member(wanted)) {
      const auto manifest = choice_.pods->format().file();
      findings.push_back({ProblemId::duplicate_manifest, manifest, manifest + " is a second etcd beside " + unit::file,
                          "move it out of its folder", command_to_move_out(manifest)});
      return findings;
    }
    // The other has to stop its member first.
    const auto old = format_.parse(installed().value_or(""), format_.file());
    for (const auto& finding : other.check(old, waits)) {
      if (!stops_only_a_start(finding)) findings.push_back(finding);
    }
    if (&other == choice_.pods.get()) append(findings, check_owner_is_named(choice_.files, old));
    return findings;
  }

  void install(const member::Spec& member) override {
    if (!member_.change_kind(member, 0s)) choice_.take(member).install(member);
  }

  bool runs_installed(const member::Spec& member) override { return choice_.take(member).runs_installed(member); }
  bool is_stopped() override { return choice_.current().is_stopped(); }
  int restarts() override { return choice_.current().restarts(); }
  bool can_amend(const member::Spec& member) override { return choice_.take(member).can_amend(member); }
  void amend(const member::Spec& member) override { choice_.take(member).amend(member); }
  bool can_restart_learner(const member::Spec& member) override {
    return choice_.take(member).can_restart_learner(member);
  }
  void grant_access() override { choice_.current().grant_access(); }
  void await_release() override { choice_.current().await_release(); }

  void fetch_program(const member::Spec& member, Duration timeout) override {
    choice_.take(member).fetch_program(member, timeout);
  }
  void require_program(const member::Spec& member, Duration timeout) override {
    choice_.take(member).require_program(member, timeout);
  }

  std::string describe_outage(bool is_only_voter) override { return choice_.current().describe_outage(is_only_voter); }
  void hold_clients() override { choice_.current().hold_clients(); }
  // A unit may have an API server's pod beside it.
  void hold_clients_for_new_ca() override { choice_.pods->hold_clients_for_new_ca(); }
  // A hold outlasts the pod that it was for.
  void release_clients(Duration patience) override { choice_.pods->release_clients(patience); }
  Findings held_clients() override { return choice_.pods->held_clients(); }

  member::Spec as_helper(const member::Spec& member, const FlagChanges& changes) override {
    return choice_.take(member).as_helper(member, changes);
  }

  std::optional<Ended> run_tool(const member::Spec& member, const Strings& command,
                                const std::vector<config::Volume>& paths,
                                const std::function<std::uint64_t()>& progress, Duration timeout) override {
    return choice_.take(member).run_tool(member, command, paths, progress, timeout);
  }

  void tidy(Duration timeout) override {
    choice_.units->tidy(timeout);
    choice_.pods->tidy(timeout);
  }

 private:
  Choice choice_;
  EitherFormat format_{choice_};
  EitherMember member_{choice_};
  EitherHelper helper_{choice_};
};

}  // namespace

std::unique_ptr<Supervisor> make_either(const host::Files& files, host::System& system, Clock& clock,
                                        net::Transport& transport, Events& events) {
  return std::make_unique<Either>(files, system, clock, transport, events);
}

}  // namespace etcdboot::supervisor
