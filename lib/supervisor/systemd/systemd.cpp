#include "lib/supervisor/systemd/systemd.hpp"

#include "lib/supervisor/systemd/unit_checks.hpp"
#include "lib/supervisor/systemd/unit_format.hpp"
#include "lib/supervisor/systemd/unit_service.hpp"
#include "lib/supervisor/systemd/unit_user.hpp"

namespace etcdboot::supervisor {
namespace {

class Systemd : public Supervisor {
 public:
  Systemd(const host::Files& files, host::System& system, Clock& clock, net::Transport& transport, Events& events)
      : systemctl_(files, system, clock, events),
        member_(systemctl_, transport, unit::file),
        helper_(systemctl_, transport, unit::helper_file) {}

  const Format& format() const override { return *format_; }
  std::optional<std::string> installed() override { return member_.files().read(); }
  bool runs_installed(const member::Spec& member) override { return member_.runs(member); }
  bool is_stopped() override {
    const auto status = systemctl_.try_status(member_.files().name());
    return status && status->is_at_rest && !status->has_job;
  }
  int restarts() override { return systemctl_.try_status(member_.files().name()).value_or(UnitStatus()).restarts; }
  Service& member() override { return member_; }
  Service& helper() override { return helper_; }
  bool can_amend(const member::Spec& /*member*/) override { return true; }
  void amend(const member::Spec& member) override { member_.amend(member); }
  std::string describe_outage(bool /*is_only_voter*/) override { return "about 2 s"; }

  Findings check(const member::Spec& member, bool waits) override {
    return check_unit(systemctl_, unit::Unit::of(member), waits);
  }

  // A kubelet starts what is written. systemd has to be told, where there is one to tell.
  void install(const member::Spec& member) override {
    if (systemctl_.is_booted()) return member_.start(member);
    grant_unit_access(systemctl_, unit::Unit::of(member));
    member_.files().write(member.text());
    member_.files().remove_leftovers();
  }

  void grant_access() override {
    const auto text = installed().value_or("");
    if (text::has(text, "\nUser=")) grant_unit_access(systemctl_, unit::Unit::parse(text, unit::file));
  }

  void require_program(const member::Spec& member, Duration /*timeout*/) override {
    if (systemctl_.files.exists(member.program())) return;
    const auto missing = check_binary(systemctl_, member.program()).at(0);
    throw Error(Exit::preflight, missing.id, missing.message, missing.fix);
  }

  member::Spec as_helper(const member::Spec& member, const FlagChanges& changes) override {
    const auto unit = unit::Unit::of(member);
    // The helper works inside the data directory, which may still be another user's.
    grant_unit_access(systemctl_, unit);
    return unit.with_flags(changes).as_helper();
  }

  void tidy(Duration timeout) override {
    member_.take_back_untold_change();
    member_.files().remove_leftovers();
    helper_.take_back_untold_change();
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

std::unique_ptr<Supervisor> make_systemd(const host::Files& files, host::System& system, Clock& clock,
                                         net::Transport& transport, Events& events) {
  return std::make_unique<Systemd>(files, system, clock, transport, events);
}

}  // namespace etcdboot::supervisor
