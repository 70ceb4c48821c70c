#include "lib/supervisor/systemd/systemd.hpp"

#include "lib/node/data.hpp"
#include "lib/supervisor/systemd/unit_checks.hpp"
#include "lib/supervisor/systemd/unit_format.hpp"
#include "lib/supervisor/systemd/unit_service.hpp"
#include "lib/supervisor/systemd/unit_user.hpp"

namespace etcdboot::supervisor {
namespace {

class Systemd : public Kind {
 public:
  Systemd(const host::Files& files, host::System& system, Clock& clock, net::Transport& transport, Events& events)
      : systemctl_(files, system, clock, events),
        member_(systemctl_, transport, unit::file),
        helper_(systemctl_, transport, unit::helper_file) {}

  const Format& format() const override { return *format_; }
  std::optional<std::string> installed() override { return member_.files().read(); }
  Service& member() override { return member_; }
  Service& helper() override { return helper_; }

  Location locate() const override {
    using State = Location::State;
    const auto& files = systemctl_.files;
    // A unit that is masked has no size.
    if (files.exists(unit::file) && files.size_of_tree(unit::file) > 0) return {unit::file, State::installed};
    return {unit::file, files.is_folder(Systemctl::runtime_folder) ? State::absent : State::unsupported};
  }

  Findings check(const member::Spec& member, Purpose purpose, Patience patience) override {
    return purpose == Purpose::run_member ? check_unit(systemctl_, unit::Unit::of(member), patience)
                                          : check_systemd(systemctl_, patience);
  }

  Status status(const member::Spec& member) override {
    const auto unit = systemctl_.try_status(member_.files().name());
    if (!unit) return {};
    return {.runs_installed = unit->is_running && !unit->has_job && node::process_of(systemctl_.files, member) != 0,
            .is_stopped = unit->is_at_rest && !unit->has_job,
            .restarts = unit->restarts};
  }

  RestartTraits restart_traits() override {
    return {.can_restart_learner = true, .outage_alone = "about 2 s", .outage_with_peers = "about 2 s"};
  }

  void install(const member::Spec& member, TakesEffect when) override {
    if (when == TakesEffect::at_next_start) return member_.amend(member);
    // systemd does not watch its files, so it has to be told wherever it runs.
    if (systemctl_.is_booted()) return member_.start(member);
    grant_unit_access(systemctl_, unit::Unit::of(member));
    member_.files().write(member.text());
    member_.files().remove_leftovers();
  }

  void grant_access() override {
    const auto text = installed().value_or("");
    if (text::has(text, "\nUser=")) grant_unit_access(systemctl_, unit::Unit::parse(text, unit::file));
  }

  // etcdboot downloads no binary, so one that is missing stays so.
  void fetch_program(const member::Spec& member, OnMissing on_missing, Duration /*timeout*/) override {
    if (on_missing == OnMissing::go_on || systemctl_.files.exists(member.program())) return;
    const auto missing = check_binary(systemctl_, member.program()).at(0);
    throw Error(Exit::preflight, missing.id, missing.message, missing.fix);
  }

  member::Spec start_helper(const member::Spec& member, const FlagChanges& changes) override {
    const auto unit = unit::Unit::of(member);
    // The helper works inside the data directory, which may still be another user's.
    grant_unit_access(systemctl_, unit);
    member::Spec helper = unit.with_flags(changes).as_helper();
    helper_.start(helper);
    return helper;
  }

  void tidy(Duration timeout) override {
    member_.undo_unapplied_change();
    member_.files().remove_leftovers();
    helper_.undo_unapplied_change();
    if (!helper_.files().exists()) return;
    const HoldCancellation hold(systemctl_.clock.cancellation);
    helper_.stop({}, Service::Stop::for_good, timeout);
  }

 private:
  std::unique_ptr<Format> format_ = make_unit_format();
  Systemctl systemctl_;
  UnitService member_;
  UnitService helper_;
};

}  // namespace

std::unique_ptr<Kind> make_systemd(const host::Files& files, host::System& system, Clock& clock,
                                   net::Transport& transport, Events& events) {
  return std::make_unique<Systemd>(files, system, clock, transport, events);
}

}  // namespace etcdboot::supervisor
