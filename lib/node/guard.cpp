#include "lib/node/guard.hpp"

#include "lib/node/own_file.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::node {
namespace {

constexpr const char* guard_file = "/var/lib/etcdboot/lock";
constexpr const char* pass_file = "/var/lib/etcdboot/upkeep.lock";
// These locks are in /run, since a node that has no member yet keeps no state folder.
constexpr const char* up_file = "/run/etcdboot-up.lock";
constexpr const char* give_way_file = "/run/etcdboot-give-way.lock";
constexpr const char* stay_file = "/run/etcdboot-stay.lock";

// Without the file a node only has to wait for its own lease to expire, so neither damage nor a full disk fails here.
std::string persistent_id(const host::Files& files) {
  auto id = pki::random_hex(8);
  try {
    if (auto saved = read_own_file(files, id_file).value_or(doc::Value())["id"].str(); !saved.empty()) return saved;
    write_own_file(files, id_file, doc::Value::map({{"id", id}}));
  } catch (const DamagedFile&) {
    files.remove(id_file);
  } catch (const Error&) {
    return id;
  }
  return id;
}

}  // namespace

std::optional<Guard> Guard::try_take(const host::Files& files, const std::string& host_name) {
  files.make_folder(state_dir, 0700);
  Guard guard;
  guard.lock_ = files.try_lock(guard_file);
  if (!guard.lock_) return std::nullopt;
  // A kill between naming a new file and renaming it leaves that name behind.
  for (const auto* file : {state_file, journal_file, id_file, last_seen_file}) files.remove(host::temporary_name(file));
  for (const auto& name : files.list(backups_dir)) {
    if (name.starts_with('.') && name.ends_with(host::temporary_ending)) files.remove(path::join(backups_dir, name));
  }
  // Clones of one disk image share the file, but not the host name.
  guard.node_id_ = host_name + "/" + persistent_id(files);
  return guard;
}

bool Guard::is_taken(const host::Files& files) { return files.lock_holder(guard_file) != 0; }

bool Guard::is_taken_by_pass(const host::Files& files) {
  const int holder = files.lock_holder(guard_file);
  return holder != 0 && holder == files.lock_holder(pass_file);
}

std::unique_ptr<host::FileLock> try_lock_upkeep(const host::Files& files) {
  if (!files.is_folder(state_dir)) files.make_folder(state_dir, 0700);
  return files.try_lock(pass_file);
}

std::unique_ptr<host::FileLock> try_lock_to_stay(const host::Files& files) { return files.try_lock(stay_file); }

std::unique_ptr<host::FileLock> try_lock_as_up(const host::Files& files) { return files.try_lock(up_file); }

bool is_up_running(const host::Files& files) { return files.lock_holder(up_file) != 0; }

std::unique_ptr<host::FileLock> ask_up_to_give_way(const host::Files& files) { return files.try_lock(give_way_file); }

bool is_up_asked_to_give_way(const host::Files& files) { return files.lock_holder(give_way_file) != 0; }

}  // namespace etcdboot::node
