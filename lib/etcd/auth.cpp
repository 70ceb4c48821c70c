#include "lib/etcd/auth.hpp"

namespace etcdboot::etcd {

// etcd's own count stays as authentication is turned on, so that gets the lowest bit.
std::uint64_t read_auth_state(Client& member, const flags::Release& oldest, std::uint64_t known) {
  // The call goes through the log, where a member of 3.4 would find an entry that it does not know.
  if (oldest && oldest->minor >= 5) {
    const auto status = member.auth_status();
    return 2 * status.revision + (status.is_on ? 1 : 0);
  }
  const auto revision = member.metrics().auth_revision;
  // etcd logs the question if the answer is yes. It cannot be yes without a user, or be no again with the same count.
  const bool is_on = revision > 1 && (known == 2 * revision + 1 || member.asks_for_passwords());
  return 2 * revision + (is_on ? 1 : 0);
}

}  // namespace etcdboot::etcd
