#include "lib/supervisor/systemd/unit_user.hpp"

namespace etcdboot::supervisor {
namespace {

std::optional<node::User> user_in(const std::string& passwd, const std::string& name) {
  for (const auto& line : text::split(passwd, '\n')) {
    const auto fields = text::split(line, ':');
    if (fields.size() < 4 || (fields[0] != name && fields[2] != name)) continue;
    const auto id = text::parse_unsigned(fields[2]);
    const auto group = text::parse_unsigned(fields[3]);
    if (id && group) return node::User{static_cast<unsigned>(*id), static_cast<unsigned>(*group)};
  }
  return std::nullopt;
}

}  // namespace

std::optional<node::User> find_user(Systemctl& host, const unit::Unit& unit) {
  const auto name = unit.user();
  if (name.empty()) return node::User{0, 0};
  const auto local = user_in(host.files.read("/etc/passwd").value_or(""), name);
  if (local || host.files.is_rooted()) return local;
  const auto listed = host.system.run_program({"getent", "passwd", name}, {});
  return listed ? user_in(listed->output, name) : std::nullopt;
}

void grant_unit_access(Systemctl& host, const unit::Unit& unit) {
  // Without the user, systemd starts nothing and says so.
  const auto user = host.system.is_root() ? find_user(host, unit) : std::nullopt;
  if (!user) return;
  for (const auto& folder : unit.parts().words_of("ReadWritePaths")) {
    if (!folder.starts_with('/') || host.files.exists(folder)) continue;
    host.files.make_folder(folder, 0700);
    host.files.chown_tree(folder, user->id, user->group.value_or(0));
  }
  node::grant_access(host.files, unit, *user);
}

}  // namespace etcdboot::supervisor
