#include "lib/text/units.hpp"
#include "tests/fuzz/target.hpp"

void fuzz_one(std::string_view input) {
  using namespace etcdboot::text;
  if (const auto duration = parse_duration(input)) must(!format_duration(*duration).empty());
  if (const auto number = parse_go_unsigned(input)) must(parse_go_unsigned(std::to_string(*number)) == number);
  if (const auto number = parse_go_signed(input)) must(parse_go_signed(std::to_string(*number)) == number);
}
