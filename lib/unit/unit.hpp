#pragma once

#include <string>
#include <utility>
#include <vector>

#include "lib/member/spec.hpp"
#include "lib/unit/environment.hpp"
#include "lib/unit/syntax.hpp"

namespace etcdboot::unit {

constexpr const char* file = "/etc/systemd/system/etcdboot-etcd.service";
/// A reboot ends the helper for good.
constexpr const char* helper_file = "/run/systemd/system/etcdboot-helper.service";
inline constexpr member::Terms terms{.supervisor = "systemd",
                                     .kind = "unit",
                                     .definition = "unit",
                                     .source = "binary",
                                     .file = file,
                                     .how_to_stop = "run `systemctl stop etcdboot-etcd`",
                                     .can_amend = true};

// Directives of our own, which systemd ignores.
constexpr const char* version_key = "X-EtcdVersion";
constexpr const char* certificates_key = "X-CertificatesDir";

/// How etcd is given a flag: on its command line, or as an `ETCD_` variable.
enum class FlagAs { argument, variable };

/// What a unit says.
struct Parts {
  /// In `ExecStart` the binary stands alone, and there is no `EnvironmentFile` of ours.
  Directives directives;
  std::map<std::string, std::string> flags;
  Variables variables;

  bool operator==(const Parts&) const = default;
  /// The words of each directive with this key.
  Strings words_of(std::string_view key) const;
  /// Sets a flag, or removes it if the value is empty. A secret becomes a variable.
  void set_flag(const std::string& name, const std::string& value, FlagAs form = FlagAs::argument);
};

/// A member as a systemd service. Its text is the unit file, followed by its environment file as a comment.
class Unit : public member::Spec {
 public:
  /// `path` is where it is to be installed.
  explicit Unit(const Parts& parts, const std::string& path = unit::file);
  /// Throws an Error that names `source` if the text is no unit that runs etcd.
  static Unit parse(const std::string& text, const std::string& source);
  static Unit of(const member::Spec& member) { return parse(member.text(), unit::file); }

  const Parts& parts() const { return parts_; }
  /// "" for root.
  std::string user() const;

  /// This unit with these flags set, or removed where the value is empty.
  Unit with_flags(const std::vector<std::pair<std::string, std::string>>& changes) const;
  /// This unit as the helper, which runs once beside the member.
  Unit as_helper() const;

 private:
  Unit(std::string text, Parts parts);

  Parts parts_;
};

/// Whether a definition is a unit, and no pod.
bool is_unit(std::string_view text);

// systemd shows every user what a unit says, so the variables lie in a file that only root reads.
struct Contents {
  std::string unit;
  std::string environment;
};
Contents split_contents(const std::string& text);
std::string join_contents(const Contents& contents);
/// The environment file of ours that a unit names, or "".
std::string environment_file(const std::string& text);
/// Whether `path` could be that of a unit installed as `unit_file`.
bool is_environment_file(const std::string& path, const std::string& unit_file);

}  // namespace etcdboot::unit
