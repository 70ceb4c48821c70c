#include "lib/host/mounts.hpp"

#include "lib/text/path.hpp"

namespace etcdboot::host {
namespace {

Strings lines_of(const Files& files, const std::string& path) {
  return text::split(files.read(path).value_or(""), '\n');
}

Strings wanted_mounts(const Files& files) {
  Strings folders;
  for (const auto& line : lines_of(files, "/etc/fstab")) {
    const auto words = text::words(line);
    if (words.size() > 1 && !words[0].starts_with('#')) folders.push_back(text::replace_all(words[1], "\\040", " "));
  }
  // A distribution's own units, under /usr, are there whether or not they are used.
  for (const auto* units : {"/etc/systemd/system", "/run/systemd/system"}) {
    for (const auto& name : files.list(units)) {
      for (const auto& line : name.ends_with(".mount") ? lines_of(files, path::join(units, name)) : Strings()) {
        const auto setting = text::cut(line, "=");
        if (text::trim(setting.before) == "Where") folders.push_back(text::trim(setting.after));
      }
    }
  }
  return folders;
}

}  // namespace

Strings missing_mounts(const Files& files, const Strings& mount_points, const Strings& paths) {
  Strings missing;
  for (const auto& wanted : wanted_mounts(files)) {
    if (!wanted.starts_with('/')) continue;
    const auto folder = path::clean(files.without_links(wanted));
    const auto lies_in_it = [&](const std::string& path) { return path::within(files.without_links(path), folder); };
    if (folder != "/" && !contains(mount_points, folder) && std::any_of(paths.begin(), paths.end(), lies_in_it))
      add_once(missing, folder);
  }
  return missing;
}

}  // namespace etcdboot::host
