#include "lib/text/units.hpp"
#include "tests/fuzz/target.hpp"

void fuzz_one(std::string_view input) {
  using namespace etcdboot::text;
  using namespace std::chrono_literals;
  if (const auto duration = parse_duration(input)) {
    must(parse_duration(std::to_string(duration->count()) + "ns") == duration);
    // A duration is shown rounded down to its unit. From two days on that unit is one that Go does not read.
    const auto shown = parse_duration(format_duration(*duration));
    if (*duration >= 1ms && *duration < 48h) must(shown && *shown <= *duration && *shown > *duration / 2);
  }
  if (const auto number = parse_go_unsigned(input)) must(parse_go_unsigned(std::to_string(*number)) == number);
  if (const auto number = parse_go_signed(input)) must(parse_go_signed(std::to_string(*number)) == number);
}
