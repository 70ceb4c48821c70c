#include "lib/supervisor/systemd/unit_files.hpp"

#include "lib/text/path.hpp"
#include "lib/unit/unit.hpp"

namespace etcdboot::supervisor {

std::string UnitFiles::name() const { return path::base_name(path_); }

std::string UnitFiles::spare() const { return path::join(path::parent(path_), "." + name() + ".stopped"); }

// As `systemctl enable` makes it, which would neither sync it nor work under --rootfs.
std::string UnitFiles::link() const { return path::join(path::parent(path_), "multi-user.target.wants/" + name()); }

std::optional<std::string> UnitFiles::read() const {
  const auto text = exists() ? files_.read(path_).value_or("") : "";
  // To systemd an empty file, or a link to /dev/null, is a unit that is masked.
  if (text.empty()) return std::nullopt;
  const auto environment = unit::environment_file(text);
  return unit::join_contents({text, environment.empty() ? "" : files_.read(environment).value_or("")});
}

void UnitFiles::write(const std::string& text) const {
  const auto contents = unit::split_contents(text);
  if (text::has(contents.unit, "\nWantedBy=") && !files_.is_link(link())) {
    files_.make_folder(path::parent(link()), 0755);
    files_.link(link(), path_);
  }
  if (const auto path = unit::environment_file(text); !path.empty()) files_.write(path, contents.environment);
  files_.write(path_, contents.unit, 0644);
}

void UnitFiles::put_aside() const {
  if (exists()) files_.rename(path_, spare());
}

void UnitFiles::bring_back() const {
  if (files_.exists(spare()) && !exists()) files_.rename(spare(), path_);
}

void UnitFiles::remove() const {
  for (const auto& path : {path_, spare(), link()}) files_.remove(path);
  remove_leftovers();
}

void UnitFiles::remove_leftovers() const {
  const auto folder = path::parent(path_);
  auto leftovers = files_.list(folder);
  std::erase_if(leftovers, [&](const std::string& each) { return !text::has(each, name() + "."); });
  if (leftovers.empty()) return;
  const auto kept = exists() ? path_ : spare();
  const auto environment = unit::environment_file(files_.read(kept).value_or(""));
  for (const auto& each : leftovers) {
    const auto path = path::join(folder, each);
    const bool is_ours =
        path == spare() || each.ends_with(host::temporary_ending) || unit::is_environment_file(path, path_);
    if (is_ours && path != kept && path != environment) files_.remove(path);
  }
}

}  // namespace etcdboot::supervisor
