#include "lib/net/url.hpp"

#include "tests/fuzz/target.hpp"

void fuzz_one(std::string_view input) {
  using namespace etcdboot::net;
  const auto url = Url::parse(input);
  must(url.has_value() != url_fault(input).has_value());
  if (url) must(Url::parse(url->str()) == url);
  if (const auto endpoint = parse_endpoint(input, 2379)) must(Url::parse(endpoint->str()) == endpoint);
  if (const auto subnet = Subnet::parse(input)) must(subnet->holds(subnet->address));
}
