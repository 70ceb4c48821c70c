#include "lib/net/dns.hpp"
#include "tests/fuzz/target.hpp"

void fuzz_one(std::string_view input) {
  for (const auto& target : etcdboot::net::parse_srv_reply(input, "https"))
    must(etcdboot::net::is_host_name(target.host));
}
