#include "lib/flags/version.hpp"

#include "lib/text/strings.hpp"

namespace etcdboot::flags {

std::optional<Version> Version::parse(std::string_view tag) {
  if (tag.starts_with('v') || tag.starts_with('V')) tag.remove_prefix(1);
  const auto numbers = text::split(tag.substr(0, tag.find_first_not_of("0123456789.")), '.');
  if (numbers.size() < 2 || numbers[0] != "3") return std::nullopt;
  const auto minor = text::parse_unsigned(numbers[1]);
  const auto patch = numbers.size() > 2 ? text::parse_unsigned(numbers[2]).value_or(0) : 0;
  if (!minor || *minor > 999 || patch > 99'999) return std::nullopt;
  return Version{static_cast<int>(*minor), static_cast<int>(patch)};
}

std::optional<Version> Version::of_cluster(std::string_view version) {
  const auto parsed = parse(version);
  return parsed && parsed->minor != 0 ? parsed : std::nullopt;
}

std::string Version::str() const { return series() + "." + std::to_string(patch); }

std::string Version::series() const { return "3." + std::to_string(minor); }

}  // namespace etcdboot::flags
