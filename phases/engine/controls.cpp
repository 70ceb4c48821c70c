#include "phases/engine/controls.hpp"

namespace etcdboot::phases {

bool Controls::ignores(ProblemId check, const std::string& id_suffix) const {
  return contains(ignored_checks, text::lower(name_of(check) + id_suffix)) ||
         (contains(ignored_checks, "all") && is_covered_by_all(check));
}

Controls Controls::with(const layers::UserConfig& user) const {
  auto controls = *this;
  // `dryRun` counts in every file, also if the document that has it is for another command or node.
  for (const auto& part : user.parts) controls.dry_run = controls.dry_run || part.documents.dry_run;
  if (!given_timeout) controls.given_timeout = user.timeout;
  return controls;
}

}  // namespace etcdboot::phases
