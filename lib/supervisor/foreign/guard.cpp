#include "lib/supervisor/foreign/guard.hpp"

#include <fmt/core.h>

#include "lib/text/path.hpp"
#include "lib/unit/unit.hpp"

namespace etcdboot::supervisor {
namespace {

// With the order, our unit waits for this one to stop, and what starts after this one at boot starts after ours. A
// command at the stop might take the member out of its cluster.
std::string guard_text(Guard guard) {
  return fmt::format(
      "# Written by etcdboot. {0} has this member now, and `etcdboot adopt --undo` gives it back.\n"
      "[Unit]\nConditionPathExists=!{1}\nAfter={0}\n\n[Service]\nExecStop=\nExecStopPost=\n",
      path::base_name(unit::file), guard == Guard::for_good ? "/" : unit::file);
}

}  // namespace

// Drop-ins count in the order of their names, and a later one could drop the condition.
std::string guard_file(const std::string& service) { return "/etc/systemd/system/" + service + ".d/zz-etcdboot.conf"; }

void write_guard(const host::Files& files, const std::string& service, Guard guard) {
  files.write(guard_file(service), guard_text(guard), 0644);
}

bool is_guarded(const host::Files& files, const std::string& service) {
  return text::has(files.read(guard_file(service)).value_or(""), "\nConditionPathExists=!/\n");
}

}  // namespace etcdboot::supervisor
