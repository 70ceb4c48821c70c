#pragma once

#include "lib/flags/context.hpp"
#include "lib/member/spec.hpp"
#include "lib/pki/certificate.hpp"

/// etcd's `*-allowed-cn` and `*-allowed-hostname`. The peer flags apply to the other side of each peer connection,
/// whichever side opened it.
namespace etcdboot::render {

enum class Port { client, peer };

/// Why a member with these flags rejects the certificate, such as "peer-cert-allowed-cn=a does not allow its common
/// name, b"; or "".
std::string name_fault(const flags::Settings& settings, const flags::Release& release, Port port,
                       const pki::Certificate& certificate);
/// Why `member` rejects the first certificate in `pem`; "" if it does not, or there is no certificate.
std::string name_fault(const member::Spec& member, Port port, std::string_view pem);

}  // namespace etcdboot::render
