#include "lib/certs/keys.hpp"

#include "lib/certs/trust.hpp"
#include "lib/pki/issue.hpp"

namespace etcdboot::certs {

Certificates make_certificates(const CertificateOrder& order, std::time_t now) {
  auto faults = pki::find_faults(order.have, order.needs, now, order.skipped);
  auto bundle = pki::repair(order.have, order.needs, faults, now);
  if (order.trust) {
    const auto own = cluster::own_trust(bundle);
    bundle =
        with_trust(bundle, own.order > order.trust->order ? own : *order.trust, order.spares, {}, order.needs, now);
  }
  return {std::move(bundle), std::move(faults)};
}

Certificates make_certificates(const TrialCertificates& trial, std::time_t now) {
  return trial.issued.empty() ? Certificates{trial.bundle} : make_certificates(trial.order, now);
}

pki::Needs for_trial(pki::Needs needs) {
  needs.algorithm = pki::quickest_algorithm;
  return needs;
}

TrialCertificates try_certificates(CertificateOrder order, std::time_t now) {
  auto quick = order;
  quick.needs = for_trial(order.needs);
  auto made = make_certificates(quick, now);
  return {std::move(made.bundle), std::move(made.issued), std::move(order)};
}

pki::Bundle certificates_to_ask_with(const pki::Bundle& have, const pki::Needs& needs, std::time_t now) {
  using pki::Role;
  if (have[Role::ca].key.empty()) return have;
  return try_certificates({have, needs, {Role::server, Role::healthcheck_client, Role::apiserver_client}}, now).bundle;
}

}  // namespace etcdboot::certs
