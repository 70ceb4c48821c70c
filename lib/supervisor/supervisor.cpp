#include "lib/supervisor/supervisor.hpp"

#include <utility>

#include "lib/node/user.hpp"
#include "lib/supervisor/advice.hpp"
#include "lib/supervisor/any_format.hpp"

namespace etcdboot::supervisor {
namespace {

bool is_installed(const Kind& kind) { return kind.locate().state == Location::State::installed; }

Finding describe_second_definition(const std::string& first, const std::string& second) {
  return {ProblemId::duplicate_manifest, second, second + " is a second etcd beside " + first,
          "move it out of its folder", command_to_move_out(second)};
}

}  // namespace

Supervisor::Supervisor(const host::Files& files, host::System& system, std::vector<std::unique_ptr<Kind>> kinds)
    : files_(files),
      system_(system),
      kinds_(std::move(kinds)),
      format_(make_any_format(kinds_)),
      last_used_(kinds_.back().get()) {}

Kind& Supervisor::current() const {
  const auto* installed = first_where(kinds_, [](const auto& kind) { return is_installed(*kind); });
  return installed != nullptr ? **installed : *last_used_;
}

Kind& Supervisor::kind_of(const member::Spec& member) const {
  return member.text().empty() ? current() : kind_for(kinds_, member.text());
}

Kind& Supervisor::use(const member::Spec& member) {
  auto& kind = kind_of(member);
  if (!member.text().empty()) last_used_ = &kind;
  return kind;
}

member::Spec Supervisor::parse(const std::string& text, const std::string& source) const {
  return format_->parse(text, source, [this] { return system_.facts(); });
}

member::Spec Supervisor::parse_installed(const Kind& kind, const std::string& text) const {
  return kind.format().parse(text, files_.real(kind.locate().file), [this] { return system_.facts(); });
}

std::string Supervisor::describe_absence() const {
  Strings files;
  for (const auto& kind : kinds_) {
    const auto location = kind->locate();
    if (location.state != Location::State::unsupported) files.insert(files.begin(), location.file);
  }
  return files.size() == 1 ? files.front() + " is not there" : "neither " + text::join(files, " nor ") + " is there";
}

std::optional<std::string> Supervisor::installed() {
  for (const auto& kind : kinds_) {
    if (auto text = kind->installed()) return text;
  }
  return std::nullopt;
}

std::optional<member::Spec> Supervisor::installed_member() {
  for (const auto& kind : kinds_) {
    if (const auto text = kind->installed()) return parse_installed(*kind, *text);
  }
  return std::nullopt;
}

Findings Supervisor::check(const member::Spec& member, Purpose purpose, Patience patience) {
  auto& wanted = use(member);
  auto findings = wanted.check(member, purpose, patience);
  auto& installed = current();
  bool has_second = false;
  for (const auto& kind : kinds_) {
    if (kind.get() == &installed || !is_installed(*kind)) continue;
    has_second = true;
    if (purpose == Purpose::run_member)
      findings.push_back(describe_second_definition(installed.locate().file, kind->locate().file));
  }
  if (has_second || &installed == &wanted) return findings;
  const auto old = parse_installed(installed, installed.installed().value_or(""));
  append(findings, installed.check(old, purpose == Purpose::run_member ? Purpose::change_kind : purpose, patience));
  return findings;
}

RestartTraits Supervisor::restart_traits(const member::Spec& member) {
  use(member);
  return current().restart_traits();
}

// A kind grants access only to a user that its definition names, and the other kind's user may own the files.
void Supervisor::give_back_to_root(const member::Spec& member) const {
  if (system_.is_root()) node::grant_access(files_, member, {});
}

bool Supervisor::change_kind(const member::Spec& next, Duration timeout) {
  auto& wanted = use(next);
  auto& installed = current();
  const auto text = &installed != &wanted ? installed.installed() : std::nullopt;
  if (!text) return false;
  const auto old = parse_installed(installed, *text);
  try {
    installed.member().stop(old, Stop::for_good, timeout);
    give_back_to_root(next);
    files_.is_rooted() ? wanted.install(next, TakesEffect::now) : wanted.member().start(next);
  } catch (const Error&) {
    if (is_installed(wanted)) throw;
    try {
      give_back_to_root(old);
    } catch (const Error&) {
      // The member must be set to start all the same, and the first error is the one to tell.
    }
    installed.install(old, TakesEffect::now);
    throw;
  }
  return true;
}

void Supervisor::install(const member::Spec& member, TakesEffect when) {
  if (when == TakesEffect::now && change_kind(member, 0s)) return;
  use(member).install(member, when);
}

void Supervisor::start(const member::Spec& member) {
  auto& wanted = use(member);
  if (auto* paused = std::exchange(paused_, nullptr); paused != nullptr && paused != &wanted)
    paused->member().stop({}, Stop::for_good, 0s);
  if (!change_kind(member, 0s)) wanted.member().start(member);
}

void Supervisor::stop(const member::Spec& running, Stop stop, Duration timeout) {
  use(running);
  auto& kind = current();
  kind.member().stop(running, stop, timeout);
  paused_ = stop == Stop::for_now ? &kind : nullptr;
}

void Supervisor::restart(const member::Spec& running, const member::Spec& next, Restart restart, Duration timeout) {
  if (change_kind(next, timeout)) return;
  auto& wanted = use(next);
  // A change of kind was cut short, and the old kind's etcd may still be stopping.
  if (auto& old = kind_for(kinds_, running.text()); &old != &wanted && !is_installed(wanted)) {
    old.member().stop(running, Stop::for_good, timeout);
    give_back_to_root(next);
  }
  wanted.member().restart(running, next, restart, timeout);
}

void Supervisor::fetch_program(const member::Spec& member, OnMissing on_missing, Duration timeout) {
  use(member).fetch_program(member, on_missing, timeout);
}

member::Spec Supervisor::start_helper(const member::Spec& member, const FlagChanges& changes) {
  helper_kind_ = &use(member);
  return helper_kind_->start_helper(member, changes);
}

void Supervisor::tidy(Duration timeout) {
  for (const auto& kind : kinds_) kind->tidy(timeout);
}

}  // namespace etcdboot::supervisor
