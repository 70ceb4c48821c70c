#include "lib/diag/ids.hpp"

#include <algorithm>

namespace etcdboot {
namespace {

// The first row is that of `ProblemId::none`, so that an id is the index of its row.
constexpr ProblemInfo rows[] = {
    {},
#define ETCDBOOT_ID(enumerator, shown_name, usual_severity, page_section, help_text, ...) \
  {.id = ProblemId::enumerator,                                                           \
   .name = (shown_name),                                                                  \
   .severity = Severity::usual_severity,                                                  \
   .section = ProblemInfo::Section::page_section,                                         \
   .help = (help_text),                                                                   \
   __VA_ARGS__},
#include "lib/diag/ids.def"
#undef ETCDBOOT_ID
};

const ProblemInfo& row_of(ProblemId id) { return rows[static_cast<std::size_t>(id)]; }

}  // namespace

std::span<const ProblemInfo> all_problems() { return std::span(rows).subspan(1); }

std::string name_of(ProblemId id) { return std::string(row_of(id).name); }

ProblemId id_named(std::string_view name) {
  const auto rows = all_problems();
  const auto found = std::ranges::find(rows, name, &ProblemInfo::name);
  return found != rows.end() ? found->id : ProblemId::failed;
}

Severity severity_of(ProblemId id) { return row_of(id).severity; }

int rank_of(ProblemId id) { return row_of(id).rank; }

bool can_pass_by_waiting(ProblemId id) { return row_of(id).can_pass_by_waiting; }

bool is_covered_by_all(ProblemId id) { return severity_of(id) == Severity::check && !row_of(id).must_be_named; }

}  // namespace etcdboot
