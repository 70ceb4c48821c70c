#include "phases/steps/certificate_files.hpp"

#include "lib/certs/rollback.hpp"
#include "lib/certs/trust.hpp"
#include "lib/node/trust_files.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/pki/store.hpp"

namespace etcdboot::phases {
namespace {

void keep_what_is_replaced(const World& world, const pki::Bundle& have, const pki::Bundle& next) {
  const auto& ca = have[pki::Role::ca];
  const auto trust = cluster::own_trust(next);
  for (const auto role : trust.is_on_new_ca() ? trust.roles_to_replace(have) : std::vector<pki::Role>()) {
    if (have[role] != next[role]) node::save_spare_certificate(world.files, role, have[role].certificate);
  }
  if (ca.key.empty() || ca.key == next[pki::Role::ca].key) return;
  const auto pin = pki::pin_of_signer({trust.with_all_known(ca.certificate), ca.key});
  if (pin.empty()) throw Error("ca.key is not the key of a CA in ca.crt", "move it away, or put the right key there");
  node::save_spare_key(world.files, pin, ca.key);
  world.events.step("set the CA key aside as " + node::spare_key_path(pin));
}

// Once the record of trust is written, the next command can finish whatever a kill leaves undone.
void write_with_trust(const World& world, const std::string& directory, const certs::Certificates& certificates) {
  const auto& files = world.files;
  const auto& next = certificates.bundle;
  const auto& next_ca = next[pki::Role::ca];
  const auto have = pki::load(files, directory);
  const auto& old_ca = have[pki::Role::ca];
  if (const auto due = certs::restart_for(have, next); due != node::RestartDue::none && world.supervisor.installed())
    node::note_restart_due(files, due, cluster::own_trust(have).revoked.size());
  keep_what_is_replaced(world, have, next);

  pki::Bundle first{.trust = next.trust, .revocations = next.revocations};
  first[pki::Role::ca].certificate =
      old_ca.certificate.empty() ? next_ca.certificate : pki::with_authorities(old_ca.certificate, next_ca.certificate);
  pki::save(files, directory, first);
  if (have.trust != next.trust) world.events.step("wrote " + pki::trust_path(directory));
  if (have.revocations != next.revocations) world.events.step("wrote " + pki::revocations_path(directory));
  for (const auto role : pki::leaf_roles) write_certificate(world, directory, certificates, role);

  // The CA's key and certificate are written one after the other, as nothing reads the two together.
  const auto key_path = pki::key_path(directory, pki::Role::ca);
  if (old_ca.key != next_ca.key)
    next_ca.key.empty() ? files.remove(key_path) : void(files.write(key_path, next_ca.key));
  if (old_ca != next_ca && !next_ca.key.empty() && world.system.is_root())
    files.remove(node::spare_key_path(pki::pin_of_signer(next_ca)));
  pki::Bundle last;
  last[pki::Role::ca].certificate = next_ca.certificate;
  pki::save(files, directory, last);
  if (old_ca.certificate != next_ca.certificate)
    world.events.step("wrote " + pki::certificate_path(directory, pki::Role::ca));
  if (have != next) world.supervisor.grant_access();
}

}  // namespace

void write_certificate(const World& world, const std::string& directory, const certs::Certificates& certificates,
                       pki::Role role) {
  const auto path = pki::certificate_path(directory, role);
  const bool is_there = world.files.read(path) == certificates.bundle[role].certificate;
  pki::Bundle one;
  one[role] = certificates.bundle[role];
  pki::save(world.files, directory, one);
  if (is_there) return world.events.detail("keeping " + path);
  world.supervisor.grant_access();
  const auto issued = certificates.issued.find(role);
  const bool is_new = issued == certificates.issued.end() || issued->second == pki::is_missing;
  world.events.step(is_new ? "wrote " + path : "reissued " + path + ": the old one " + issued->second);
}

void write_certificates(const World& world, const std::string& directory, const certs::Certificates& certificates) {
  if (cluster::own_trust(certificates.bundle).order != 0) return write_with_trust(world, directory, certificates);
  for (const auto& each : pki::roles) write_certificate(world, directory, certificates, each.role);
}

void close_open_keys(Executor& executor, const std::string& directory) {
  const auto& world = executor.world;
  const auto keys = executor.if_readable([&] {
    return directory.empty() ? executor.observer.node(OnDamage::pass_over).open_keys
                             : observe_open_keys(world, directory);
  });
  for (const auto& key : keys) {
    executor.run("close " + key.path + " to other users", [&] {
      // It may lie on a mount that is read-only, which must not fail the rest. `status` goes on naming it.
      world.events.warn_on_failure([&] {
        world.files.set_access(key.path, key.closed);
        world.supervisor.grant_access();  // etcd's own user may have read it as one of them.
        world.events.warn("other users could read " + key.path + ", which is closed now; if one may have, replace it");
      });
    });
  }
}

void put_certificates_back(const World& world, const std::string& directory,
                           const node::ReplacedCertificates& replaced) {
  // The new certificates work too, so a full disk must not keep the member down.
  world.events.warn_on_failure([&] {
    if (replaced.written.empty()) return;
    pki::save(world.files, directory,
              certs::certificates_to_put_back(replaced, pki::load(world.files, directory), world.clock.now()));
  });
}

}  // namespace etcdboot::phases
