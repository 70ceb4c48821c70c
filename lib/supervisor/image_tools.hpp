#pragma once

#include <functional>
#include <optional>
#include <string>

#include "lib/diag/clock.hpp"
#include "lib/member/spec.hpp"

namespace etcdboot::supervisor {

struct Pods;

struct Ended {
  int status = 0;
  /// The fatal line of the program's log, or else its last line.
  std::string cause;
  /// Whether the image lacks the program. Only `ImageTools::run` sets it.
  bool is_missing = false;
};

/// Runs the tools that come in etcd's image, such as etcdutl, in the place of the helper.
class ImageTools {
 public:
  explicit ImageTools(Pods& pods) : pods_(pods) {}

  /// Runs `command` from the member's image to its end, with `paths` mounted. `timeout` counts from the last time that
  /// `progress` changed. Returns nothing if no container runtime answers.
  std::optional<Ended> run(const member::Spec& member, const Strings& command, const std::vector<config::Volume>& paths,
                           const std::function<std::uint64_t()>& progress, Duration timeout);

 private:
  Pods& pods_;
};

}  // namespace etcdboot::supervisor
