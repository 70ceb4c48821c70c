#include "lib/backup/s3.hpp"

#include "lib/doc/xml.hpp"
#include "tests/fuzz/fake_server.hpp"
#include "tests/fuzz/memory_disk.hpp"
#include "tests/fuzz/target.hpp"

namespace etcdboot::test {
namespace {

constexpr const char* s3_secret = "never-to-be-shown";
constexpr std::string_view s3_object = "the bytes of a snapshot";

// No reply may turn a request into one that replaces or deletes a whole object, or that is malformed.
void check_s3_request(const net::Request& request) {
  must(text::is_printable(request.url) && request.url.find_first_of(" #") == std::string::npos);
  if (request.method == "PUT" || request.method == "DELETE") must(!text::cut(request.url, "Id=").after.empty());
  if (request.method == "POST" && !request.body.empty())
    must(!doc::parse_xml(request.body)["CompleteMultipartUpload"]["Part"]["ETag"].is_null());
}

enum class Ranges { honoured, ignored };

// The first line of `script` has the status, and then headers as NAME=VALUE. `cut=N` breaks the transfer after N bytes.
net::Response play_s3_reply(const std::string& script, const net::Request& request, Ranges ranges) {
  const auto lines = text::cut(script, "\n");
  const auto status = text::parse_unsigned(lines.before.substr(0, 3)).value_or(200);
  net::Response reply{static_cast<long>(status), lines.after};
  for (const auto& word : text::words(lines.before)) {
    const auto header = text::cut(word, "=");
    if (text::is_printable(word)) reply.headers[header.before] = header.after;
  }
  const auto cut = text::parse_unsigned(reply.headers["cut"]);
  if (request.on_data && status / 100 == 2) {
    std::uint64_t start = 0;
    for (const auto& header : request.headers) {
      if (ranges == Ranges::honoured && header.starts_with("range:"))
        start = text::parse_unsigned(text::cut(text::cut(header, "=").after, "-").before).value_or(0);
    }
    request.on_data(s3_object.substr(start, cut.value_or(s3_object.size())));
    reply = {start > 0 ? 206 : 200};
  }
  if (cut) throw net::TransportError(net::TransportError::Kind::unanswered, "the transfer was cut");
  return reply;
}

void use_store(backup::Store& store, char operation) {
  const auto name = backup::Snapshot{1'800'000'000, {1, "0123abcd"}}.name();
  std::string bytes;
  if (operation == 'l') {
    for (const auto& [listed, size] : store.list()) must(backup::date_and_history(listed) && size < UINT64_MAX / 4);
  } else if (operation == 'd') {
    store.drop_unfinished([](const std::string& /*name*/) { return true; });
  } else if (operation == 'v') {
    for (const auto& [hidden, versions] : store.hidden({})) {
      for (const auto& version : versions) store.remove_version(hidden, version);
    }
  } else if (operation == 'u') {
    store.put(name, 100U << 20U, backup::source_of_bytes(std::string(8U << 20U, 'x')));
  } else {
    store.get(name, 100U << 20U, [&](std::string_view more) { bytes += more; });
    must(bytes == s3_object);
  }
}

}  // namespace
}  // namespace etcdboot::test

// The first byte says what is done: `l` lists, `d` drops unfinished uploads, `v` frees old versions, `u` uploads in
// parts, and any other downloads, `w` from a server that ignores ranges. Each form feed starts a reply.
void fuzz_one(std::string_view input) {
  using namespace etcdboot;
  if (input.empty()) return;
  ::setenv("AWS_ACCESS_KEY_ID", "id", 1);
  ::setenv("AWS_SECRET_ACCESS_KEY", test::s3_secret, 1);
  ::unsetenv("AWS_SESSION_TOKEN");
  const auto replies = text::split(input, '\f');
  std::size_t used = 0;
  test::FakeServer server([&](const net::Request& request) {
    test::check_s3_request(request);
    if (++used >= replies.size()) throw net::TransportError(net::TransportError::Kind::certificate, "no reply is left");
    return test::play_s3_reply(replies[used], request,
                               input[0] == 'w' ? test::Ranges::ignored : test::Ranges::honoured);
  });
  test::MemoryDisk disk;
  const backup::Settings settings{"s3://bucket/p", "bucket", "p/", net::Url::parse("http://127.0.0.1:9000"), "here-1"};
  const auto store = backup::open_bucket(settings, disk.files, host::real_system(), server.network(), {1s});
  try {
    test::use_store(*store, input[0]);
  } catch (const Error& error) {
    const auto& problem = error.problems().front();
    const auto shown = problem.what + problem.fix;
    must(problem.id != ProblemId::none && text::is_printable(shown) && shown.size() < 2000 &&
         !text::has(shown, test::s3_secret));
  }
}
