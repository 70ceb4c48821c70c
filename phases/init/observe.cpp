#include "phases/init/observe.hpp"

#include "lib/backup/recipients.hpp"
#include "lib/certs/keys.hpp"
#include "lib/cluster/stored_config.hpp"
#include "lib/pki/store.hpp"
#include "phases/checks/backups.hpp"
#include "phases/checks/host.hpp"
#include "phases/checks/inventory.hpp"
#include "phases/steps/issuer.hpp"

namespace etcdboot::phases {

FounderObserver::FounderObserver(Checker& checker, render::Plan rendered, Strings phases, std::string only)
    : checker_(checker),
      world_(checker.world),
      rendered_(std::move(rendered)),
      phases_(std::move(phases)),
      only_(std::move(only)) {}

const Founders& FounderObserver::founders() {
  if (founders_) return *founders_;
  founders_ = founders_of(rendered_.member());
  certs::add_target_names(rendered_.needs, founders_->own_targets);
  for (const auto& finding :
       includes("preflight") || !founders_->own_targets.empty() ? Findings() : founders_->findings) {
    world_.events.warn(finding.message +
                       "; so this node's certificate gets no target name. Run this again once there is one, "
                       "or put the name in peerCertSANs");
  }
  return *founders_;
}

Founders FounderObserver::founders_of(const member::Spec& member) const {
  const auto records = look_up_srv(world_, member.settings());
  // Without SRV records, URLs are compared as text, so that the phases which write files need no DNS.
  const auto names =
      records.targets.empty() ? net::Names() : world_.resolver.resolve_hosts({records.targets, member.peer_urls()});
  return find_founders(member, records, names);
}

net::Urls FounderObserver::expected_founders(const member::Spec& member) {
  if (!member.may_found()) return {};
  return member.text() == rendered_.member().text() ? founders().all : founders_of(member).all;
}

std::vector<pki::Role> FounderObserver::skipped_roles() const {
  std::vector<pki::Role> skipped;
  for (const auto& each : pki::roles) {
    if (only_ != "preflight" && !includes(phase_of(each))) skipped.push_back(each.role);
  }
  return skipped;
}

const certs::TrialCertificates& FounderObserver::certificates() {
  if (certificates_) return *certificates_;
  founders();
  const auto& needs = rendered_.needs;
  auto trial =
      certs::try_certificates({pki::load(world_.files, needs.directory), needs, skipped_roles()}, world_.clock.now());
  checker_.check([&] { return check_issuer(checker_, needs.directory, trial.bundle); });
  return certificates_.emplace(std::move(trial));
}

void FounderObserver::preflight(const UserConfig& user) {
  const auto& member = rendered_.member();
  const bool has_ca = world_.files.exists(pki::certificate_path(rendered_.needs.directory, pki::Role::ca));
  HostView host;
  bool is_empty = false;
  checker_.check([&] {
    const auto node = checker_.observer.node(OnDamage::fail, rendered_.needs.directory);
    if (auto wiped = check_not_wiped(node); !wiped.empty()) return wiped;
    host = observe_host(world_, member, node.installed, founders().others, checker_.supervisor_patience());
    auto findings = check_host(host, rendered_.member(), rendered_.machine, founders().others, 0);
    append(findings, founders().findings);
    const auto data = observe_data(world_, member);
    is_empty = !data.wal.may_hold_history();
    const bool goes_on = node.journal || (node.installed && node.installed->data_dir() == member.data_dir());
    if (!goes_on) append(findings, check_no_data(data));
    if (is_empty) append(findings, check_no_data_below(node::Data(world_.files, member).others_below()));
    if (!has_ca) append(findings, check_shared_ca(rendered_, founders()));
    return findings;
  });
  checker_.check([&] { return check_certificates(host, member, certificates().bundle, world_.clock.now()); });
  checker_.check([&] {
    const auto tls = credentials_for(world_, certificates().bundle, member).peer;
    const auto answers = etcd::ask_peers(world_.network(), is_empty ? founders().others : net::Urls(), tls);
    auto findings = check_not_formed(rendered_, founders(), answers);
    // If the cluster runs already, the snapshots in the store may be its own.
    if (!findings.empty() || !is_empty || cluster_in(answers) != 0) return findings;
    Diagnostics plugins;
    backup::check_plugins(user.inputs().clusters, world_.system, plugins);
    plugins.raise();
    return check_no_backups(observe_store(world_, given_backup_settings(user), checker_.timeout()));
  });
  if (!checker_.would_refuse()) world_.events.step("all checks passed");
}

void FounderObserver::judge_certificates(InitView& view) {
  const auto skipped = skipped_roles();
  if (skipped.size() == pki::roles.size() || only_ == "preflight") return;
  const auto judge = [&] {
    // For another host no name is looked up, and no member is asked about the issuer.
    if (checker_.can_check_host(rendered_.machine)) checker_.if_readable([&] { return certificates().issued; });
    const auto have = checker_.if_readable([&] { return pki::load(world_.files, view.certificates_dir); });
    view.certificate_faults = pki::find_faults(have, rendered_.needs, world_.clock.now(), skipped);
    view.unjudged.clear();
  };
  for (const auto& each : pki::roles) view.unjudged.push_back(each.role);
  only_.empty() ? checker_.attempt(judge) : judge();
}

bool FounderObserver::has_formed(const member::Spec& installed) {
  if (node::load_state(world_.files).member_id != 0) return true;
  return etcd::confirms([&] {
    return observe_data(world_, installed).is_open.is_yes() && !founders().others.empty() &&
           own_client(world_, installed).status().leader != 0;
  });
}

bool FounderObserver::has_stored_config(const member::Spec& installed) const {
  return etcd::confirms([&] {
    return observe_data(world_, installed).is_open.is_yes() &&
           own_client(world_, installed).last_known_value(cluster::config_key).revision != 0;
  });
}

InitView FounderObserver::view() {
  InitView view{.member = rendered_.member(), .certificates_dir = rendered_.needs.directory};
  judge_certificates(view);
  if (only_ == "preflight" || only_.starts_with("certs")) return view;
  const auto& installed = view.installed = checker_.if_readable([&] { return world_.supervisor.installed_member(); });
  const bool is_here = checker_.can_check_host(rendered_.machine);
  if (installed && is_here && includes("etcd/local")) {
    view.has_formed = includes("wait") && checker_.if_readable([&] { return has_formed(*installed); });
    if (view.has_formed && !world_.format().runs_alike(*installed, view.member))
      world_.events.warn("the config differs from the running member's; run `etcdboot apply` after init");
    if (!view.has_formed && !installed->has_same_data(view.member)) {
      checker_.check([&] {
        return check_same_data(*installed, observe_data(world_, *installed), observe_data(world_, view.member));
      });
    }
  }
  view.needs_roll_call = includes("preflight") && is_here && checker_.is_live() && !founders().others.empty();
  if (includes("wait")) {
    const auto journal = checker_.if_readable([&] { return node::load_journal(world_.files); });
    view.is_unfinished = journal && std::holds_alternative<node::InitRecord>(*journal);
  }
  if (installed && includes("upload-config"))
    view.has_stored_config = checker_.if_readable([&] { return has_stored_config(*installed); });
  const bool keeps_installed = installed && (view.has_formed || !includes("etcd/local"));
  if (includes("seal")) view.seal_restarts = !(keeps_installed ? *installed : view.member).terms().can_amend;
  return view;
}

}  // namespace etcdboot::phases
