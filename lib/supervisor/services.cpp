#include "lib/supervisor/services.hpp"

#include "lib/supervisor/static_pod/pods.hpp"
#include "lib/supervisor/static_pod/static_pod.hpp"
#include "lib/supervisor/systemd/systemd.hpp"

namespace etcdboot::supervisor {
namespace {

// A new kind of definition goes into this list, before the static pod, which takes whatever no other kind recognizes.
std::vector<std::unique_ptr<Kind>> make_kinds(Pods& pods) {
  const auto& host = pods.agents;
  std::vector<std::unique_ptr<Kind>> kinds;
  kinds.push_back(make_systemd(host.files, host.system, host.clock, host.transport, pods.events));
  kinds.push_back(make_static_pod(pods));
  return kinds;
}

}  // namespace

Services::Services(const host::Files& files, host::System& system, Clock& clock, net::Transport& transport,
                   Events& events)
    : pods_(std::make_unique<Pods>(files, system, clock, transport, events)),
      supervisor(files, system, make_kinds(*pods_)),
      api_server(pods_->api_server, supervisor),
      image_tools(*pods_) {}

Services::~Services() = default;

}  // namespace etcdboot::supervisor
