#pragma once

#include <memory>
#include <vector>

#include "lib/supervisor/kind.hpp"

namespace etcdboot::supervisor {

/// The first kind that recognizes a definition, or else the last kind, whose parser then says what is wrong.
Kind& kind_for(const std::vector<std::unique_ptr<Kind>>& kinds, const std::string& text);
/// Passes each call to the format of the member's own kind. `kinds` must outlive it.
std::unique_ptr<Format> make_any_format(const std::vector<std::unique_ptr<Kind>>& kinds);

}  // namespace etcdboot::supervisor
