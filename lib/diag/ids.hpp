#pragma once

#include <string>

namespace etcdboot {

/// Tells one kind of finding or error from another. ids.def is the table of them.
enum class ProblemId {
  none,
#define ETCDBOOT_ID(id, ...) id,
#include "lib/diag/ids.def"
#undef ETCDBOOT_ID
};

enum class Severity {
  warning,  ///< Stops nothing.
  check,    ///< Stops the command, unless `--ignore-preflight-errors` names its id.
  guard,    ///< Stops the command whatever is ignored, since it guards the data.
};

/// As users see it, such as `NoQuorum`; "" for none.
std::string name_of(ProblemId id);
Severity severity_of(ProblemId id);

}  // namespace etcdboot
