#include "phases/checks/clock.hpp"

#include "lib/pki/issue.hpp"

namespace etcdboot::phases {

Findings check_clock_agrees(const std::vector<etcd::ClockReading>& others) {
  std::size_t agreeing = 1;
  Strings apart;
  for (const auto& each : others) {
    const auto span = std::chrono::abs(each.ahead);
    if (span < pki::backdated) {
      ++agreeing;
    } else {
      apart.push_back(text::format_duration(span) + (each.ahead > 0s ? " behind" : " ahead of") + " that of " +
                      each.host);
    }
  }
  if (apart.size() < agreeing) return {};
  return {{ProblemId::clock_disagrees, "clock",
           "this host's clock is " + text::join(apart, ", and ") + ", so it dates no certificate",
           "turn time synchronisation on, here and there", "timedatectl set-ntp true"}};
}

Findings check_renewal_is_taken(const std::vector<etcd::PeerAnswer>& answers) {
  Findings findings;
  for (const auto& each : answers) {
    if (!each.is_refusal) continue;
    findings.push_back({ProblemId::renewal_refused, each.url.host,
                        "the member at " + each.url.str() +
                            " takes the present peer certificate, and refuses the renewed one: " + each.fault,
                        "compare the clocks, here and there; `etcdboot doctor` does"});
  }
  return findings;
}

}  // namespace etcdboot::phases
