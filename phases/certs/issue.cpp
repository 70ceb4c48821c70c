#include "phases/certs/issue.hpp"

#include <fmt/core.h>

#include "lib/certs/keys.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/pki/chain.hpp"
#include "lib/pki/store.hpp"
#include "lib/pki/validity.hpp"
#include "lib/render/allowed_names.hpp"
#include "lib/text/path.hpp"
#include "phases/checks/saved_inputs.hpp"
#include "phases/checks/trust_files.hpp"
#include "phases/steps/clock.hpp"
#include "phases/steps/issuer.hpp"
#include "phases/trust/check_members.hpp"
#include "phases/trust/record.hpp"
#include "phases/views/issued.hpp"

namespace etcdboot::phases {
namespace {

using pki::ClientFolder;

void check_issue_request(const IssueRequest& request) {
  const auto& name = request.name;
  const auto is_plain = [](char each) {
    return std::isalnum(static_cast<unsigned char>(each)) != 0 ||
           std::string_view("._:@-").find(each) != std::string::npos;
  };
  // 64 is X.509's limit for a common name.
  if (name.empty() || name.size() > 64 || name.starts_with('-') || !std::ranges::all_of(name, is_plain))
    throw Error(Exit::invalid, text::quote(name) + " cannot be a client's name",
                "use up to 64 letters, digits and . _ : @ -");
  if (request.directory.empty() || request.directory == "-")
    throw Error(Exit::invalid, "a certificate needs --dir", "name the folder to write in, such as " + name);
  if (request.validity && *request.validity < 1s)
    throw Error(Exit::invalid, "with that --validity the certificate would never be valid", "write it as 90d");
}

// Files in the folder must be this client's own, so that no other client's files are overwritten.
Findings check_client_folder(const ClientFolder& have, const IssueRequest& request, const std::string& authorities) {
  const auto certificate = pki::Certificate::parse(have.pair.certificate);
  const bool is_ours = have.authority.empty() || pki::same_authority(have.authority, authorities);
  // A kill may have left a key with no certificate, after the CA.
  const bool is_same_client =
      certificate ? contains(Strings{"CN=" + request.name, "O=" + request.name}, certificate->subject) &&
                        pki::is_signed_by(have.pair.certificate, authorities)
                  : have.pair.certificate.empty() && (have.pair.key.empty() || !have.authority.empty());
  if (request.controls.force || (is_ours && is_same_client)) return {};
  return {{ProblemId::folder_taken, request.directory,
           request.directory + " holds a certificate, key or CA that is not this client's",
           "name another folder, or pass --force to replace them"}};
}

Findings check_client_name(const std::string& name, const NodeView& node, const cluster::Survey& survey) {
  const auto is_named = [&](const cluster::MemberHealth& health) { return health.member.name == name; };
  if (first_where(survey.members, is_named) == nullptr && !is_own_name(node, name)) return {};
  return {{ProblemId::name_taken, name, name + " is a member's name, so the client could not be revoked by it",
           "choose another name, such as " + name + "-client"}};
}

bool is_still_good(const pki::Pair& pair, const IssueRequest& request, const NodeView& node,
                   const cluster::Trust& trust) {
  const auto& authority = node.certificates[pki::Role::ca];
  const auto certificate = pki::Certificate::parse(pair.certificate);
  if (!certificate || request.controls.force) return false;
  return certificate->common_name.empty() == (request.name_as == pki::NameAs::organization) && pki::key_matches(pair) &&
         !pki::is_revoked(pair.certificate, trust.revoked) &&
         pki::pin_of_issuer(pair.certificate, authority.certificate) == pki::pin_of_signer(authority) &&
         !pki::is_due(*certificate, node.now) &&
         (!request.validity || *request.validity / 1s == pki::validity_period_of(*certificate) / 1s);
}

void warn_about(const World& world, const std::string& pem, const NodeView& node, const cluster::Trust& trust) {
  const auto chain = pki::chain_of(pem, node.certificates[pki::Role::ca].certificate);
  if (const auto& first = chain.first_to_expire(); first.is_ca) {
    world.events.warn(fmt::format("the CA {} expires on {}, and this certificate with it", text::quote(first.subject),
                                  text::format_time(first.not_after)));
  }
  if (const auto fault = node.member ? render::name_fault(*node.member, render::Port::client, pem) : ""; !fault.empty())
    world.events.warn("etcd will turn this certificate away: " + fault);
  if (trust.stage == cluster::Trust::Stage::trusting || trust.must_replace(pem))
    world.events.warn(
        "the CA is being replaced, and this certificate stops working with it; issue it again at the next stage");
}

std::string status_of(const cluster::Issued& issued, const NodeView& node, const cluster::Trust& trust) {
  const auto authority = trust.with_new_ca(node.certificates[pki::Role::ca].certificate);
  if (pki::is_revoked(issued.pem, trust.revoked)) return "revoked";
  if (issued.certificate.has_expired(node.now)) return "expired";
  if (issued.certificate.not_before > node.now) return "notYetValid";
  return trust.has_dropped(issued.pem) || !pki::is_signed_by(issued.pem, authority) ? "dropped" : "valid";
}

}  // namespace

IssueReport issue_certificate(const World& world, const IssueRequest& request) {
  check_issue_request(request);
  const auto files = world.files.unrooted();
  const auto directory = host::absolute(world.files.output_path(path::clean(request.directory)));
  if (files.exists(directory) && !files.is_folder(directory))
    throw Error(Exit::invalid, "--dir " + request.directory + " is no folder", "name a folder, or a new one");
  Executor executor(world, request.controls, {"certs issue", Intent::Reach::cluster, OnUnfinished::leave},
                    request.target);
  const auto node = executor.observer.node();
  require_ca_key(node, "a certificate");
  const auto& authority = node.certificates[pki::Role::ca];

  // A client may need a certificate most while the cluster is down.
  auto& access = executor.observer.connect(node);
  const auto survey = access.survey_briefly(executor.timeout());
  const auto stored = survey.is_confirmed() ? access.client.get(cluster::trust_key).value : "";
  const auto trust = cluster::verify_trust(stored, node.certificates).trust;
  const auto have = ClientFolder::load(files, directory);
  executor.require(check_client_name(request.name, node, survey));
  executor.require(check_client_folder(have, request, trust.with_all_known(authority.certificate)));

  ClientFolder next{have.pair, pki::certificates_only(trust.with_new_ca(authority.certificate))};
  const bool is_new = !is_still_good(have.pair, request, node, trust);
  auto needs = renewal_needs(node);
  needs.validity = request.validity.value_or(needs.validity);
  if (is_new) {
    next.pair = as_refusal(world, [&] {
      return pki::new_client(request.name, request.name_as, authority, certs::for_trial(needs), node.now);
    });
    pki::Bundle as_node;
    as_node[pki::Role::ca] = authority;
    as_node[pki::Role::healthcheck_client] = next.pair;
    executor.check([&] { return check_own_clock(executor, node); });
    require_trusted_invite(executor, node, survey, as_node);
    warn_about(world, next.pair.certificate, node, trust);
  }

  const auto issued = [&] { return cluster::Issued::of(request.name, "client", "", next.pair.certificate); };
  if (next != have) {
    executor.run(is_new ? "issue a certificate for " + request.name + " into " + request.directory
                        : "write the present CAs into " + request.directory,
                 [&] {
                   if (is_new) next.pair = pki::new_client(request.name, request.name_as, authority, needs, node.now);
                   if (!files.exists(directory)) files.make_folder(directory, 0700);
                   keep_on_record(executor, node, survey.is_confirmed() ? &access.client : nullptr, {issued()});
                   next.save(files, directory);
                 });
  }
  return {issued(), pki::chain_of(next.pair.certificate, next.authority).first_to_expire().not_after};
}

std::vector<Listed> list_certificates(const World& world, const ClusterTarget& target, const Controls& controls) {
  Checker checker(world, controls, target);
  const auto basis = observe_basis(checker);
  const auto& trust = basis.shared.trust;
  Strings in_use;
  for (const auto& health : basis.survey.members) {
    if (const auto* report = basis.shared.report_of(health.member.id)) append(in_use, report->trust.serials);
  }

  std::vector<Listed> all;
  auto unknown = trust.revoked;
  for (const auto& each : observe_issued(world, basis.node, checker.observer.client(), trust)) {
    all.push_back({each, status_of(each, basis.node, trust), contains(in_use, each.certificate.serial)});
    std::erase(unknown, each.certificate.serial);
  }
  for (const auto& serial : unknown) all.emplace_back(Listed{{}, "revoked"}).issued.certificate.serial = serial;
  for (auto& each : all) {
    if (each.status == "revoked")
      each.accepted_by = still_accepting(each.issued.certificate.serial, basis.survey, basis.shared);
  }
  return all;
}

}  // namespace etcdboot::phases
