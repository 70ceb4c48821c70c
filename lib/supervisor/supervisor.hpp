#pragma once

#include <memory>
#include <vector>

#include "lib/host/files.hpp"
#include "lib/supervisor/kind.hpp"

namespace etcdboot::supervisor {

/// Runs this node's member, whichever kind of definition it has. A call goes to the kind of the member that it is
/// given; without one, to the kind that is installed, or else to the kind that was last used. `Kind` explains the
/// calls.
///
/// Starting or installing a member of another kind first stops the installed one for good, so two never run at once.
class Supervisor : private Service {
 public:
  /// The earlier kind wins if two recognize a definition, or two are installed. The last is the default.
  Supervisor(const host::Files& files, host::System& system, std::vector<std::unique_ptr<Kind>> kinds);

  /// For members of every kind.
  const Format& format() const { return *format_; }
  /// Throws an Error that names `source` if the text defines no member.
  member::Spec parse(const std::string& text, const std::string& source) const;

  /// The file of the installed definition. A member that is yet to be installed has `Spec::file`.
  std::string file() const { return current().locate().file; }
  /// For a message: the files in which no definition was found.
  std::string describe_absence() const;
  std::optional<std::string> installed();
  /// Throws if the installed definition is no member's.
  std::optional<member::Spec> installed_member();

  /// It also checks that an installed member of another kind could be stopped.
  Findings check(const member::Spec& member, Purpose purpose, Patience patience = Patience::wait);
  Status status(const member::Spec& member) const { return kind_of(member).status(member); }
  /// Of the installed member's kind, or else of this member's.
  RestartTraits restart_traits(const member::Spec& member);

  Service& member() { return *this; }
  void install(const member::Spec& member, TakesEffect when);
  void grant_access() { current().grant_access(); }
  void fetch_program(const member::Spec& member, OnMissing on_missing, Duration timeout);

  member::Spec start_helper(const member::Spec& member, const FlagChanges& changes);
  /// The one that was last started, or else one that a killed command may have left.
  Service& helper() { return (helper_kind_ != nullptr ? *helper_kind_ : current()).helper(); }
  void tidy(Duration timeout);

 private:
  void start(const member::Spec& member) override;
  void stop(const member::Spec& running, Stop stop, Duration timeout) override;
  void restart(const member::Spec& running, const member::Spec& next, Restart restart, Duration timeout) override;
  std::optional<Pending> launching() override { return current().member().launching(); }
  std::string exit_message() override { return current().member().exit_message(); }

  /// The kind that is installed, or else the last that was used.
  Kind& current() const;
  Kind& kind_of(const member::Spec& member) const;
  /// As `kind_of`, and that kind becomes the last that was used.
  Kind& use(const member::Spec& member);
  member::Spec parse_installed(const Kind& kind, const std::string& text) const;
  /// False, with nothing done, unless a member of another kind is installed.
  bool change_kind(const member::Spec& next, Duration timeout);
  void give_back_to_root(const member::Spec& member) const;

  const host::Files& files_;
  host::System& system_;
  std::vector<std::unique_ptr<Kind>> kinds_;
  std::unique_ptr<Format> format_;
  Kind* last_used_;
  /// The kind whose member was stopped for now, and which keeps a copy of the definition.
  Kind* paused_ = nullptr;
  Kind* helper_kind_ = nullptr;
};

}  // namespace etcdboot::supervisor
