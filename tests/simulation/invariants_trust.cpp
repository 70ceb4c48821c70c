// The invariants of revocations and rotations.
#include <fmt/core.h>

#include "lib/pki/authorities.hpp"
#include "lib/pki/store.hpp"
#include "tests/simulation/world.hpp"

namespace etcdboot::sim {

// Any member may crash or lose its connections at any moment. So each one's certificates must pass at each other, both
// by what that has loaded and by what it would load.
void Invariants::check_members_can_meet(const Process& process) {
  if (!watches_trust) return;
  std::vector<const Node*> members;
  for (const auto& node : world_.nodes) {
    if (node.pod() && is_voters(node.wal())) members.push_back(&node);
  }
  for (const auto* judge : members) {
    const auto& files = judge->pod()->peer_tls;
    Strings authorities{judge->disk.content(files.authority)};
    if (const auto etcd = judge->kubelet.etcd()) add_once(authorities, etcd->authorities.at(files.authority));
    const auto revoked = text::words(judge->disk.content(pki::revocations_path(pki_folder)));
    if (!files.revocations.empty() && revoked.empty())
      return fail(process, "members accept each other's certificates",
                  judge->name + " names a revocation list that is not there");

    for (const auto* other : members) {
      for (const auto role : pki::leaf_roles) {
        const auto& certificate = other->disk.content(pki::certificate_path(pki_folder, role));
        const auto takes = [&](const std::string& authority) { return pki::is_signed_by(certificate, authority); };
        if (std::ranges::all_of(authorities, takes) && !pki::is_revoked(certificate, revoked)) continue;
        return fail(process, "members accept each other's certificates",
                    fmt::format("{} refuses the {} of {}", judge->name, pki::info(role).name, other->name));
      }
    }
  }
}

void Invariants::check_keeps_keys(const Process& process, std::string_view text, const char* place) {
  if (text::has(text, "PRIVATE KEY")) fail(process, "no key leaves a node", std::string("one is in ") + place);
}

}  // namespace etcdboot::sim
