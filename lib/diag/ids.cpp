#include "lib/diag/ids.hpp"

#include <array>

namespace etcdboot {
namespace {

struct Row {
  const char* name;
  Severity severity;
};

constexpr Row rows[] = {
    {"", Severity::guard},
#define ETCDBOOT_ID(id, name, severity) {name, Severity::severity},
#include "lib/diag/ids.def"
#undef ETCDBOOT_ID
};

}  // namespace

std::string name_of(ProblemId id) { return rows[static_cast<std::size_t>(id)].name; }

Severity severity_of(ProblemId id) { return rows[static_cast<std::size_t>(id)].severity; }

}  // namespace etcdboot
