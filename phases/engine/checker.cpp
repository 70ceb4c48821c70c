#include "phases/engine/checker.hpp"

namespace etcdboot::phases {

void Checker::warn_once(const std::string& text) {
  if (!contains(said_, text)) world.events.warn(said_.emplace_back(text));
}

void Checker::require(const Findings& findings) {
  world.cancellation.check();
  std::vector<Problem> problems;
  for (const auto& finding : findings) {
    const bool is_check = finding.severity == Severity::check;
    auto problem = finding.as_problem();
    if (is_check) problem.what = "[" + finding.id_name() + "] " + problem.what;
    if (finding.severity == Severity::warning || (is_check && controls_.ignores(finding.id, finding.id_suffix))) {
      warn_once(problem.what);
    } else if (first_where(problems, [&](const Problem& other) { return other.what == problem.what; }) == nullptr) {
      problems.push_back(std::move(problem));
    }
  }
  if (!problems.empty()) throw Error(Exit::preflight, std::move(problems));
}

void Checker::check(const std::function<Findings()>& look) {
  attempt([&] { require(as_refusal(world, look)); });
}

void Checker::attempt(const std::function<void()>& look) {
  try {
    look();
  } catch (const Error& error) {
    if (!controls_.dry_run) throw;
    would_refuse_ = true;
    append(world.ledger.refusals, error.problems());
    for (const auto& problem : error.problems()) warn_once(problem.str() + "; the real run would refuse");
  }
}

std::optional<doc::Value> Checker::preview(const member::Spec& member) const {
  return controls_.dry_run ? std::optional(world.format().to_value(member)) : std::nullopt;
}

}  // namespace etcdboot::phases
