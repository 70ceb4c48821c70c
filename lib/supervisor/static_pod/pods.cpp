#include "lib/supervisor/static_pod/pods.hpp"

#include "lib/manifest/manifest.hpp"
#include "lib/pki/crypto.hpp"

namespace etcdboot::supervisor {

member::Spec Pods::start_helper(doc::Value pod) {
  // The kubelet does not run a pod again that it has seen end, so each run gets a manifest that differs.
  pod.slot("metadata").slot("annotations").slot("etcdboot/run") = pki::random_hex(8);
  member::Spec unique = manifest::Manifest(std::move(pod));
  helper.start(unique);
  return unique;
}

void Pods::stop_helper(Duration timeout) {
  const HoldCancellation hold(agents.clock.cancellation);
  helper.stop({}, Service::Stop::for_good, timeout);
}

}  // namespace etcdboot::supervisor
