#include "lib/host/proxy.hpp"
#include "lib/kube/api.hpp"
#include "lib/net/dns.hpp"
#include "lib/net/grpc.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {

using namespace std::string_literals;

TEST_CASE("a URL has a scheme, a host and a port, and nothing else") {
  CHECK(net::parse_urls("https://[fd00::1]:2380").at(0).host == "fd00::1");
  for (const auto* bad : {"https://a", "https://a:1/", "ftp://a:1", "a:1", "https://fd00::1:2380", "https://a:65536"})
    CHECK(net::url_fault(bad));
}

TEST_CASE("an endpoint may lack its scheme and port") {
  for (const auto* typed : {"fd00::1", "[fd00::1]", "[fd00::1]:2379", "https://[fd00::1]:2379"}) {
    CHECK(net::parse_endpoint(typed, 2379).value_or(net::Url()).str() == "https://[fd00::1]:2379");
  }
}

TEST_CASE("an SRV reply gives its targets, and a cut one gives none") {
  const auto reply =
      "\0\0\x81\x80\0\0\0\1\0\0\0\0"s + "\1x\0\0\x21\0\1\0\0\0\0\0\x0f"s + "\0\0\0\0\x09\x4c\2n1\4test\0"s;
  CHECK(net::to_strings(net::parse_srv_reply(reply, "https")) == Strings{"https://n1.test:2380"});
  for (std::size_t size = 0; size < reply.size(); ++size)
    CHECK(net::parse_srv_reply(reply.substr(0, size), "https").empty());
}

TEST_CASE("gRPC frames are put together however they are split") {
  const auto body = "\0\0\0\0\2\x08\x07"s + "\0\0\0\0\0"s + "\0\0\0\0\2\x08\x09"s;
  for (std::size_t cut = 0; cut <= body.size(); ++cut) {
    net::FrameReader reader;
    std::vector<std::uint64_t> numbers;
    for (const auto& piece : {body.substr(0, cut), body.substr(cut)})
      reader.feed(piece, [&](const net::Message& message) { numbers.push_back(message.number(1)); });
    CHECK(numbers == std::vector<std::uint64_t>{7, 0, 9});
    CHECK(reader.is_between_frames());
  }
  CHECK_HAS(error_of([] { net::FrameReader().feed("\0\xff\xff\xff\xff"s, {}); }), "usual size");
  CHECK_HAS(error_of([] { net::Message("\x0a\x05x"); }), "malformed");
}

TEST_CASE("an etcd that stops during a call is not taken for another kind of server") {
  struct Server : net::HttpClient {
    net::Response response;
    net::Response send(const net::Request& /*request*/) override { return response; }
  };
  const auto fault_of = [](net::Response response) {
    Server server;
    server.response = std::move(response);
    return error_of([&] { net::grpc_call(server, {}, {}); });
  };
  CHECK_HAS(fault_of({200, "", {}}), "cut short");
  CHECK_HAS(fault_of({200, "<html>", {{"content-type", "text/html"}}}), "does not speak gRPC");
  CHECK_HAS(fault_of({404, "", {}}), "does not speak gRPC");
}

TEST_CASE("NO_PROXY takes addresses, subnets, domains and ports") {
  const auto proxy = [](const char* host, const char* exempt) {
    return host::choose_proxy({"https", host, 6443}, "proxy:3128", exempt);
  };
  CHECK(proxy("192.0.2.1", "") == "http://proxy:3128");
  for (const auto* exempt : {"*", "192.0.2.1", "a, 192.0.2.0/24", "192.0.2.1:6443"})
    CHECK(proxy("192.0.2.1", exempt).empty());
  for (const auto* exempt : {"example.com", ".example.com", "*.example.com", "API.example.com"})
    CHECK(proxy("api.example.com", exempt).empty());
  for (const auto* exempt : {"ample.com", "example.com:443", "192.0.2.0/24"})
    CHECK_FALSE(proxy("api.example.com", exempt).empty());
  CHECK(proxy("127.0.0.1", "").empty());
}

TEST_CASE("a resolver's silence does not make two peers differ") {
  net::Names names;
  names.answers["gone.test"] = {{}, "no such name", false};
  names.answers["silent.test"] = {{}, "timed out", true};
  names.answers["cp1.test"] = {{subnet("192.0.2.1").address}};
  const auto is_cp1 = [&](const std::string& host) {
    return names.same_peers(net::parse_urls("https://" + host + ":2380"), net::parse_urls("https://192.0.2.1:2380"));
  };
  CHECK(is_cp1("cp1.test").is_yes());
  CHECK(is_cp1("gone.test").is_no());
  CHECK(is_cp1("silent.test").is_unknown());
  CHECK(is_cp1("unasked.test").is_unknown());
}

TEST_CASE("one field of a message is read in place, and what follows it must be well-formed") {
  const std::string bytes(net::MessageWriter().text(1, "key").text(5, "value").bytes());
  CHECK((net::text_field(bytes, 1) == "key" && net::text_field(bytes, 2).empty()));
  CHECK_HAS(error_of([&] { net::text_field(bytes.substr(0, bytes.size() - 1), 1); }), "malformed");
}

}  // namespace etcdboot::test
