#include "lib/cluster/invite.hpp"

#include "tests/fuzz/target.hpp"

void fuzz_one(std::string_view input) {
  const auto invite = etcdboot::cluster::Invite::parse(input, "fuzz");
  invite.require_valid(std::time(nullptr));
  must(invite.certificates[etcdboot::pki::Role::ca].key.empty() && !invite.endpoints.empty());
}
