#include "phases/common/aside.hpp"

#include "lib/node/data.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::phases {

std::string fresh_stamp() { return text::time_stamp() + "-" + pki::random_hex(2); }

Strings set_data_aside(const Run& run, const manifest::Manifest& manifest, const std::string& stamp) {
  auto moved = node::Data(run.files, manifest).set_aside(stamp);
  auto state = node::load_state(run.files);
  const auto known = state.set_aside.size();
  for (const auto& path : moved) {
    if (!contains(state.set_aside, path)) run.say("set the data aside as " + path);
    add_once(state.set_aside, path);
  }
  try {
    if (state.set_aside.size() != known) node::save_state(run.files, state);
  } catch (const Error& error) {
    run.warn(error.what());  // The note only serves --purge, and a full disk must not stop a rollback.
  }
  return moved;
}

void back_up_manifest(const Run& run, const manifest::Manifest& manifest, const std::string& stamp) {
  run.files.write(path::join(node::backups_dir, "etcd-" + stamp + ".yaml"), manifest.text());
}

void refuse_empty_start(const Run& run, const manifest::Manifest& installed, const manifest::Manifest& next) {
  if (installed.data_dir().empty() ||
      (installed.data_dir() == next.data_dir() && installed.wal_dir() == next.wal_dir()))
    return;
  const node::Data before(run.files, installed);
  const node::Data after(run.files, next);
  const auto member = before.identity().member_id;
  // A copy that was made while etcd runs lacks the writes since.
  const bool has_moved = before.process() == 0 && after.identity().member_id != 0 && run.files.exists(after.database());
  const bool has_nothing_to_lose = member == 0 && !installed.is_sealed();
  if (has_nothing_to_lose || (has_moved && (member == 0 || after.identity().member_id == member))) return;
  throw Error(Exit::preflight,
              "this member's data is in " + before.directory() + " and its WAL in " + before.wal_dir() +
                  "; the new data-dir or wal-dir would start it empty, or from a stale copy",
              "keep the old setting; or move the manifest out of its folder, wait for etcd to stop, move the data, and "
              "run `etcdboot apply`; or reset and join again");
}

}  // namespace etcdboot::phases
