#include "lib/doc/json.hpp"
#include "lib/doc/yaml.hpp"
#include "lib/text/encoding.hpp"
#include "lib/text/path.hpp"
#include "lib/text/units.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {

TEST_CASE("durations are read as Go reads them") {
  CHECK(text::parse_duration("1h30m") == 90min);
  CHECK(text::parse_duration("-1.5s") == -1500ms);
  CHECK(text::parse_duration("0") == 0s);
  for (const auto* bad : {"", "5", "1d", "s", "1 s", "9999999999h", "1e3s"}) CHECK_FALSE(text::parse_duration(bad));
}

TEST_CASE("a span of many centuries keeps its sign") {
  constexpr std::int64_t year = 365 * 24h / 1s;
  CHECK(from_seconds(90) == 90s);
  for (const std::int64_t years : {293, 400, 1000, 8000}) {
    CHECK(from_seconds(years * year) / 1s / year == 292);
    CHECK(from_seconds(-years * year) / 1s / year == -292);
  }
}

TEST_CASE("integers are read as Go's flags read them") {
  CHECK(text::parse_go_unsigned("0x10") == 16U);
  CHECK(text::parse_go_unsigned("010") == 8U);
  for (const auto* bad : {"08", "-1", "8Gi", "18446744073709551616", ""}) CHECK_FALSE(text::parse_go_unsigned(bad));
}

TEST_CASE("paths are cleaned and compared by whole parts") {
  CHECK(path::clean("/a//b/../c/") == "/a/c");
  CHECK(path::clean("/../..") == "/");
  CHECK(path::within("/var/lib/etcd/member", "/var/lib/etcd"));
  CHECK_FALSE(path::within("/var/lib/etcd2", "/var/lib/etcd"));
}

TEST_CASE("hex must come in whole bytes") {
  CHECK(text::from_hex(text::to_hex("\x01\xff")) == "\x01\xff");
  CHECK_FALSE(text::from_hex("abc"));
  CHECK_FALSE(text::from_hex("zz"));
}

TEST_CASE("control characters never reach a terminal") { CHECK(text::printable("a\x1b[2Jb\n") == "a\\x1b[2Jb\\x0a"); }

TEST_CASE("only UTF-8 is text") {
  CHECK(text::is_utf8("a\n\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80"));
  for (const auto* bad : {"\xe9", "\xc3", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\x80z"})
    CHECK_FALSE(text::is_utf8(bad));
  CHECK(text::printable("\xc3\xa9\xe9\xc3\xa9") == "\xc3\xa9\\xe9\xc3\xa9");
}

TEST_CASE("every string reads back from YAML as the same string") {
  for (const auto* tricky : {"true", "no", "10000", "1e3", "0x1f", "~", "", " x", "a: b", "a #b", "- a", "*a", "{a}",
                             "x\ny", "2001-01-01", "\"", "é"}) {
    const auto value = doc::Value::map({{"key", tricky}});
    CHECK(doc::read_yaml(doc::to_yaml(value), "").at(0) == value);
  }
}

TEST_CASE("YAML merge keys yield to a map's own keys") {
  const auto document = doc::read_yaml("base: &b {x: 1, y: 2}\nuse: {y: 3, <<: *b}\n", "f").at(0);
  CHECK(document["use"]["x"].str() == "1");
  CHECK(document["use"]["y"].str() == "3");
}

TEST_CASE("the traps of yaml-cpp end in an error that names the file") {
  for (const auto* trap : {",", "a: &x [*x]", "a: \"never closed", "a: *missing"})
    CHECK_HAS(error_of([&] { doc::read_yaml(trap, "trap.yaml"); }), "trap.yaml");
}

TEST_CASE("JSON keeps all 64 bits of an id") {
  CHECK(doc::parse_json(R"({"id":18446744073709551615})").value_or(doc::Value())["id"].number() == UINT64_MAX);
}

TEST_CASE("a duration is shown as it is, and not as a rounder one") {
  CHECK(text::format_duration(179min) == "2h59m");
  CHECK(text::format_duration(150s) == "2m30s");
  CHECK(text::format_duration(90s) == "90s");
  CHECK(text::format_duration(1500ms) == "1s500ms");
  CHECK(text::format_duration(49h + 1s) == "2d1h1s");
  CHECK(text::format_duration(0s) == "0s");
}

}  // namespace etcdboot::test
