#include "lib/text/units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "lib/text/strings.hpp"

namespace etcdboot {

Duration from_seconds(std::int64_t seconds) {
  constexpr std::int64_t most = Duration::max() / 1s;
  return std::clamp(seconds, -most, most) * 1s;
}

}  // namespace etcdboot

namespace etcdboot::text {
namespace {

constexpr auto largest_signed = static_cast<std::uint64_t>(std::numeric_limits<std::int64_t>::max());

std::uint64_t nanoseconds_in(std::string_view unit) {
  if (unit == "ns") return 1;
  if (unit == "us" || unit == "µs" || unit == "μs") return 1'000;
  if (unit == "ms") return 1'000'000;
  if (unit == "s") return 1'000'000'000;
  if (unit == "m") return 60'000'000'000;
  return unit == "h" ? 3'600'000'000'000 : 0;
}

std::string_view take_until(std::string_view& text, std::size_t end) {
  const auto taken = text.substr(0, end);
  text.remove_prefix(taken.size());
  return taken;
}

bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

std::string format_by(std::time_t time, const char* format, decltype(gmtime_r) take_apart = gmtime_r) {
  std::tm parts{};
  take_apart(&time, &parts);
  std::array<char, 64> buffer{};
  return {buffer.data(), std::strftime(buffer.data(), buffer.size(), format, &parts)};
}

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
  const bool negative = take_sign(text);
  if (text == "0") return Duration(0);
  if (text.empty()) return std::nullopt;
  std::uint64_t total = 0;
  while (!text.empty()) {
    const auto number = cut(take_until(text, text.find_first_not_of("0123456789.")), ".");
    const auto unit = nanoseconds_in(take_until(text, text.find_first_of("0123456789.")));
    if (unit == 0 || (number.before.empty() && number.after.empty()) || has(number.after, ".")) return std::nullopt;
    const auto whole = parse_unsigned("0" + number.before);
    if (!whole || *whole > (largest_signed - total) / unit) return std::nullopt;
    total += *whole * unit;
    auto place = unit;
    for (const char digit : number.after) total += static_cast<std::uint64_t>(digit - '0') * (place /= 10);
    if (total > largest_signed) return std::nullopt;
  }
  return Duration(static_cast<std::int64_t>(total) * (negative ? -1 : 1));
}

std::optional<Duration> parse_period(std::string_view text) {
  const auto days = text.ends_with('d') ? parse_unsigned(text.substr(0, text.size() - 1)) : std::nullopt;
  return days && *days < 100'000 ? 24h * static_cast<int>(*days) : parse_duration(text);
}

std::optional<bool> parse_go_bool(std::string_view text) {
  if (contains(Strings{"1", "t", "T", "true", "True", "TRUE"}, text)) return true;
  if (contains(Strings{"0", "f", "F", "false", "False", "FALSE"}, text)) return false;
  return std::nullopt;
}

std::optional<std::uint64_t> parse_go_unsigned(std::string_view text) {
  if (text.starts_with('_') || text.ends_with('_') || has(text, "__")) return std::nullopt;
  const auto prefix = lower(text.substr(0, 2));
  const int base = prefix == "0x" ? 16 : prefix == "0o" ? 8 : prefix == "0b" ? 2 : 0;
  if (base != 0) return parse_unsigned(replace_all(text.substr(2), "_", ""), base);
  return parse_unsigned(replace_all(text, "_", ""), text.starts_with('0') ? 8 : 10);
}

std::optional<std::int64_t> parse_go_signed(std::string_view text) {
  const bool negative = take_sign(text);
  const auto size = parse_go_unsigned(text);
  if (!size || *size > largest_signed + (negative ? 1 : 0)) return std::nullopt;
  return static_cast<std::int64_t>(negative ? ~*size + 1 : *size);
}

std::optional<long double> parse_real(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  long double number = 0;
  const auto* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, number);
  return result.ec == std::errc() && result.ptr == end && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

std::string format_duration(Duration duration) {
  std::string text;
  const auto take = [&](Duration unit, const char* name, bool is_used = true) {
    if (!is_used || duration < unit) return;
    text += std::to_string(duration / unit) + name;
    duration %= unit;
  };
  take(24h, "d", duration >= 48h);
  take(1h, "h", duration >= 2h || !text.empty());
  take(1min, "m", duration >= 2min || !text.empty());
  take(1s, "s");
  take(1ms, "ms");
  return text.empty() ? "0s" : text;
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  auto size = static_cast<double>(bytes) / 1000;
  std::string_view prefixes = "kMGTPE";
  for (; size >= 1000; size /= 1000) prefixes.remove_prefix(1);
  return fmt::format("{:.1f} {}B", size, prefixes[0]);
}

std::string format_time(std::time_t time) { return format_by(time, "%FT%TZ"); }
std::string time_stamp(std::time_t time) { return format_by(time, "%Y%m%dT%H%M%SZ"); }
std::string format_local_time(std::time_t time) { return format_by(time, "%F %T %Z", localtime_r); }

std::optional<std::time_t> parse_date(const std::string& text) {
  auto typed = upper(text);
  if (typed.size() > 10 && typed[10] == ' ') typed[10] = 'T';
  std::tm parts{};
  const char* end = strptime(typed.c_str(), "%FT%R", &parts);
  if (end != nullptr && *end == ':') end = strptime(end, ":%S", &parts);
  if (end == nullptr) return std::nullopt;
  std::string_view rest(end);
  if (rest.starts_with('.')) take_until(rest, rest.find_first_not_of("0123456789", 1));
  const auto zone = replace_all(trim(rest), "UTC", "Z");
  std::tm offset{};
  if (end = zone.empty() ? "" : strptime(zone.c_str(), "%z", &offset); end == nullptr || *end != '\0')
    return std::nullopt;
  parts.tm_isdst = -1;
  const auto given = parts;
  const auto time = zone.empty() ? std::mktime(&parts) : timegm(&parts) - offset.tm_gmtoff;
  // Both calls move a day or an hour that does not exist.
  return parts.tm_mday == given.tm_mday && parts.tm_hour == given.tm_hour ? std::optional(time) : std::nullopt;
}

std::optional<std::time_t> parse_time(const std::string& text, const char* format) {
  std::tm parts{};
  const char* end = strptime(text.c_str(), format, &parts);
  return end != nullptr && *end == '\0' ? std::optional(timegm(&parts)) : std::nullopt;
}

}  // namespace etcdboot::text
