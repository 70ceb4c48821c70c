#include "lib/node/scratch.hpp"

#include <fmt/core.h>

#include "lib/diag/error.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::node {
namespace {

constexpr const char* scratch_start = "etcdboot-scratch-";

}  // namespace

Scratch::Scratch(const host::Files& files, host::System& system) : files_(files.for_scratch()) {
  const auto named = system.variable("TMPDIR");
  folder_ = path::join(named.empty() ? "/var/tmp" : host::absolute(named), scratch_start + pki::random_hex(8));
  files_.make_folder(folder_, 0700);
  // The lock file gets its name only once it is held, so that no other command takes the folder for abandoned.
  lock_ = files_.try_lock(path("new"));
  files_.rename(path("new"), path("lock"));
  remove_abandoned();
}

Scratch::~Scratch() {
  try {
    files_.remove_tree(folder_);
  } catch (...) {
    // The next Scratch removes the folder as abandoned.
  }
}

std::string Scratch::path(const std::string& name) const { return path::join(folder_, name); }

void Scratch::write(const std::string& path, const std::function<void(host::Writer&)>& fill) const {
  files_.write_with(path, 0600, [&](host::Writer& file) {
    file.never_sync();
    fill(file);
  });
}

void Scratch::remove_abandoned() const {
  const auto parent = path::parent(folder_);
  for (const auto& name : files_.list(parent)) {
    const auto other = path::join(parent, name);
    const auto lock = path::join(other, "lock");
    try {
      // Any user can make a folder of that name there.
      const bool is_ours = name.starts_with(scratch_start) && other != folder_ && !files_.is_link(other) &&
                           files_.access(other) == files_.access(folder_);
      if (is_ours && files_.exists(lock) && files_.try_lock(lock)) files_.remove_tree(other);
    } catch (const Error&) {
      continue;  // The folder's own command has just removed it.
    }
  }
}

void Scratch::require_room(std::uint64_t bytes) const {
  const auto free = files_.free_space(folder_);
  if (free >= host::room_for_wal && free - host::room_for_wal >= bytes) return;
  throw Error(Exit::failed, ProblemId::disk_space,
              fmt::format("{} has {} free, and the work on the snapshot needs {} there, with {} to spare",
                          path::parent(folder_), text::format_size(free), text::format_size(bytes),
                          text::format_size(host::room_for_wal)),
              "free some space there, or set TMPDIR to a folder that has it");
}

}  // namespace etcdboot::node
