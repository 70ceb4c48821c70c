#include "lib/supervisor/static_pod/pod_user.hpp"

#include "lib/manifest/manifest.hpp"

namespace etcdboot::supervisor {

std::optional<node::User> user_of(const member::Spec& member) {
  if (!text::has(member.text(), "runAsUser")) return std::nullopt;
  const auto manifest = manifest::Manifest::parse(member.text(), manifest::file);
  const auto& pod = manifest.pod();
  const auto id_in = [&](const char* field) -> std::optional<unsigned> {
    for (const auto* owner : {manifest::find_container(pod), &pod["spec"]}) {
      const auto& value = (*owner)["securityContext"][field];
      if (!value.is_null()) return static_cast<unsigned>(value.number());
    }
    return std::nullopt;
  };
  const auto id = id_in("runAsUser");
  return id ? std::optional(node::User{*id, id_in("runAsGroup")}) : std::nullopt;
}

void grant_pod_access(NodeAgents& agents, const member::Spec& member) {
  const auto user = user_of(member);
  if (user && agents.system.is_root()) node::grant_access(agents.files, member, *user);
}

}  // namespace etcdboot::supervisor
