#include "phases/checks/loadable.hpp"

#include "lib/pki/chain.hpp"
#include "lib/pki/go_limits.hpp"
#include "phases/checks/versions.hpp"

namespace etcdboot::phases {

Findings check_loadable(const std::string& subject, const std::string& pem, const std::string& leaf,
                        const flags::Release& release) {
  const auto chain = pki::chain_of(leaf, pem);
  Findings findings;
  for (const auto& each : pki::Certificate::parse_all(pem)) {
    const auto add = [&](Severity severity, const std::string& verdict, const std::string& fault) {
      findings.push_back({ProblemId::unloadable_certificate, severity, subject,
                          verdict + " " + subject + ": " + text::quote(each.subject) + " " + fault,
                          "use a certificate with a positive serial number, and a key for RSA, Ed25519, or ECDSA on "
                          "P-256, P-384 or P-521"});
    };
    auto fault = pki::go_parse_fault(each);
    if (fault.empty() && std::ranges::count(chain.links, each.pem, &pki::Certificate::pem) != 0)
      fault = pki::go_key_fault(each);
    if (!fault.empty()) {
      add(Severity::check, "etcd cannot use", fault);
    } else if (pki::has_negative_serial(each)) {
      const bool refuses = refuses_negative_serials(release);
      add(refuses ? Severity::check : Severity::warning, refuses ? "etcd cannot use" : "a newer etcd cannot use",
          "has a negative serial number");
    }
  }
  return findings;
}

}  // namespace etcdboot::phases
