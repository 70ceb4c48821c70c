#include "lib/node/user.hpp"

#include "lib/node/data.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::node {
namespace {

constexpr unsigned may_read = 04;
constexpr unsigned may_enter = 01;

bool allows(const host::Access& access, const User& user, unsigned right) {
  const unsigned shift = access.user == user.id ? 6 : access.group == user.group ? 3 : 0;
  return (access.mode >> shift & right) != 0;
}

void open_to_all(const host::Files& files, const std::string& path, const User& user, unsigned right) {
  const auto access = files.access(path);
  if (access && !allows(*access, user, right))
    files.set_access(path, {access->user, access->group, access->mode | right * 0111U});
}

void chown_folder(const host::Files& files, const std::string& path, const User& user) {
  files.make_folder(path, 0700);
  const auto access = files.access(path);
  if (access && access->user != user.id) files.set_access(path, {user.id, user.group.value_or(0), access->mode});
}

void grant_certificates(const host::Files& files, const member::Spec& member, const User& user) {
  const auto folder = path::join(member.certificates_dir(), "etcd");
  for (const auto& flag : member::file_flags()) {
    const auto file = member.host_path_of(flag);
    const auto access = path::parent(file) == folder ? files.access(file) : std::nullopt;
    if (!access) continue;
    open_to_all(files, folder, user, may_enter);
    if (!text::has(files.read(file).value_or(""), "PRIVATE KEY-----")) {
      open_to_all(files, file, user, may_read);
    } else if (!allows(*access, user, may_read)) {
      files.set_access(file, {user.id, user.group.value_or(0), 0600});
    }
  }
}

void grant_data(const host::Files& files, const Data& data, const User& user) {
  chown_folder(files, data.directory(), user);
  for (const auto& part : {data.member_dir(), data.wal_dir()}) files.chown_tree(part, user.id, user.group.value_or(0));
  if (path::within(data.wal_dir(), data.member_dir())) return;
  // etcd makes its WAL under another name and renames it, so it must own the parent folder. A parent that holds
  // anything else keeps its owner.
  const auto parent = path::parent(data.wal_dir());
  const auto names = files.list(parent);
  const auto is_ours = [&](const std::string& name) {
    return name.starts_with(path::base_name(data.wal_dir())) || name == "lost+found";
  };
  if (std::all_of(names.begin(), names.end(), is_ours)) chown_folder(files, parent, user);
}

}  // namespace

void grant_access(const host::Files& files, const member::Spec& member, const User& user) {
  grant_certificates(files, member, user);
  if (!member.data_dir().empty()) grant_data(files, Data(files, member), user);
}

}  // namespace etcdboot::node
