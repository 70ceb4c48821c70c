#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>

namespace etcdboot {

using Duration = std::chrono::nanoseconds;
using namespace std::chrono_literals;

/// Clamps to the 292 years that a Duration holds, which the span between two dates may exceed.
Duration from_seconds(std::int64_t seconds);

}  // namespace etcdboot

/// Numbers, durations, sizes and dates as etcd, kubeadm and people write them.
namespace etcdboot::text {

/// Go's duration syntax, such as `1h30m` or `-1.5s`. It has no day unit.
std::optional<Duration> parse_duration(std::string_view text);
/// Go's duration syntax, or whole days, as in `30d`.
std::optional<Duration> parse_period(std::string_view text);
/// Go's boolean spellings: 1, t, T, true, True, TRUE and their opposites.
std::optional<bool> parse_go_bool(std::string_view text);
/// Integers as Go's flag package reads them: `0x`, `0o` and `0b` prefixes, a leading 0 for octal, and underscores.
std::optional<std::uint64_t> parse_go_unsigned(std::string_view text);
std::optional<std::int64_t> parse_go_signed(std::string_view text);
/// A finite decimal number, with any sign and exponent.
std::optional<long double> parse_real(std::string_view text);

/// Such as 90s or 2h59m. Nothing above a millisecond is left out.
std::string format_duration(Duration duration);
std::string format_size(std::uint64_t bytes);
/// RFC 3339, in UTC.
std::string format_time(std::time_t time);
/// A moment as part of a file name, such as 20260131T120000Z.
std::string time_stamp(std::time_t time);
/// A moment in UTC, by a format of `strptime`.
std::optional<std::time_t> parse_time(const std::string& text, const char* format);
/// RFC 3339, which may have a space for its `T`, and may lack its seconds. With no zone it is this host's local time.
std::optional<std::time_t> parse_date(const std::string& text);
/// In this host's zone, which it names.
std::string format_local_time(std::time_t time);

}  // namespace etcdboot::text
