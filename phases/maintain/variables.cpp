#include "phases/maintain/variables.hpp"

#include <fmt/format.h>

#include "phases/steps/timer.hpp"

namespace etcdboot::phases {

void take_variables(const Checker& checker) {
  const auto& world = checker.world;
  const auto file = checker.if_readable([&] { return timer_of(world).environment(); });
  // The line may hold a secret, so only its number is shown.
  for (const int line : file.bad_lines) {
    world.events.warn(
        fmt::format("{}:{}: this line is left out, as it is not NAME=VALUE, or needs a shell to expand it",
                    supervisor::Timer::environment_file, line));
  }
  // The shell's session token or profile would not fit the file's keys.
  const auto is_for_aws = [](const auto& variable) { return variable.first.starts_with("AWS_"); };
  for (const auto& each : std::ranges::any_of(file.variables, is_for_aws) ? world.system.variables() : Strings()) {
    if (each.starts_with("AWS_")) world.system.set_variable(text::cut(each, "=").before, "");
  }
  for (const auto& [name, value] : file.variables) world.system.set_variable(name, value);
}

}  // namespace etcdboot::phases
