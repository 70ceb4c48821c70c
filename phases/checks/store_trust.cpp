#include "phases/checks/store_trust.hpp"

#include "lib/pki/authorities.hpp"

namespace etcdboot::phases {
namespace {

using cluster::BackupRecord;

pki::Bundle as_on_host(const std::string& authority, const cluster::Trust& trust) {
  pki::Bundle certificates;
  certificates[pki::Role::ca].certificate = authority;
  trust.copy_into(certificates);
  return certificates;
}

StoreTrust trust_under(StoreTrust::Basis basis, const pki::Bundle& certificates, std::vector<BackupRecord> records) {
  auto signers = cluster::Signers::of(certificates, records);
  std::erase_if(records, [&](const BackupRecord& each) {
    return !signers.may_sign(each.signer, each.history.name) ||
           cluster::own_trust(as_on_host(each.authority, each.trust)).order != each.trust.order;
  });
  return {basis, std::move(signers), std::move(records),
          text::join(pki::pins_in(certificates[pki::Role::ca].certificate), " and ")};
}

StoreTrust trust_by_pin(const std::vector<BackupRecord>& records, const std::string& pin) {
  Strings pins;
  for (auto record = records.rbegin(); record != records.rend(); ++record) {
    for (const auto& each : pki::Certificate::parse_all(record->authority)) {
      add_once(pins, pki::pin_of(each));
      if (pki::pin_of(each) != pin) continue;
      // The record may name other CAs, and only the pinned one can vouch for those.
      const auto trust = record->trust.is_signed_by(each.pem) ? record->trust : cluster::Trust();
      return trust_under(StoreTrust::Basis::pin, as_on_host(each.pem, trust), records);
    }
  }
  throw Error(
      Exit::preflight, ProblemId::which_ca,
      "no CA in the backup store has the pin " + pin + (pins.empty() ? "" : "; it has " + text::join(pins, ", ")),
      "check the pin, and etcd.local.backup.to");
}

}  // namespace

const BackupRecord* StoreTrust::newest_for(const cluster::Copy& copy) const {
  const BackupRecord* newest = nullptr;
  std::tuple<bool, std::uint64_t, std::size_t, std::uint64_t> highest;
  for (const auto& each : records) {
    using cluster::Relation;
    const auto relation = cluster::compare({.history = each.history, .live_at = each.time}, copy);
    const decltype(highest) rank{relation != Relation::parent, each.trust.order, each.history.forks.size(),
                                 each.upload_order};
    if (!contains(std::array{Relation::same, Relation::parent, Relation::child}, relation) || rank < highest) continue;
    highest = rank;
    newest = &each;
  }
  return newest;
}

std::vector<StoreTrust> trusts_in_store(const std::vector<BackupRecord>& records, const pki::Bundle& certificates,
                                        const std::string& pin) {
  if (!pin.empty()) return {trust_by_pin(records, pin)};
  if (!certificates[pki::Role::ca].certificate.empty())
    return {trust_under(StoreTrust::Basis::own_ca, certificates, records)};

  std::vector<StoreTrust> trusts;
  for (auto record = records.rbegin(); record != records.rend(); ++record) {
    const auto covers = [&](const StoreTrust& each) {
      const auto signer = each.signers.judge(record->signer, record->history.name, record->time);
      // A CA that goes on after a rotation has dropped it may be the real one, and the rotation a forgery.
      return signer == cluster::Signer::revoked ? pki::is_signed_by(record->signer, each.signers.in_use)
                                                : signer != cluster::Signer::other_ca;
    };
    if (first_where(trusts, covers) != nullptr) continue;
    auto trust = trust_under(StoreTrust::Basis::nothing, as_on_host(record->authority, record->trust), records);
    if (trust.signers.may_sign(record->signer, record->history.name)) trusts.push_back(std::move(trust));
  }
  return trusts;
}

}  // namespace etcdboot::phases
