// What a release stored must open in every later one. testdata/formats holds files of each format, and never changes.
#include "lib/backup/compression.hpp"
#include "lib/backup/folder.hpp"
#include "lib/cluster/invite.hpp"
#include "lib/cluster/renewals.hpp"
#include "lib/cluster/signed_store.hpp"
#include "lib/cluster/stored_config.hpp"
#include "lib/doc/json.hpp"
#include "lib/etcd/change_file.hpp"
#include "lib/layers/node_layer.hpp"
#include "lib/node/journal.hpp"
#include "lib/node/last_seen.hpp"
#include "lib/node/timer_note.hpp"
#include "lib/node/upkeep.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/text/encoding.hpp"
#include "phases/checks/store_trust.hpp"
#include "phases/views/chain.hpp"
#include "phases/views/shared.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

std::string format_1(const std::string& name) {
  return host::Files(host::real_disk(), TESTDATA "/formats/1").read(name).value_or("");
}

}  // namespace

TEST_CASE("an invite and a stored config of format 1 open") {
  const auto invite = cluster::Invite::parse(format_1("invite.json"), "invite.json");
  CHECK(invite.name == "node2");
  CHECK_HAS(invite.overrides, "max-wals");
  CHECK_HAS(cluster::verify_config(format_1("stored-config.json"), invite.certificates[pki::Role::ca].certificate),
            "imageTag");
  const auto upload =
      cluster::verify_upload({format_1("stored-config.json"), 2}, invite.certificates[pki::Role::ca].certificate);
  CHECK((upload.order == 0 && !upload.id().empty()));
}

TEST_CASE("an invite of format 2 opens with what it left in etcd") {
  const host::Files samples(host::real_disk(), TESTDATA "/formats/2");
  const auto bytes = samples.read("invite.json").value_or("");
  const auto invite = cluster::Invite::parse(bytes, "invite.json");
  const auto ticket = invite.ticket.value_or(cluster::Ticket());
  CHECK((invite.name == "node2" && !invite.has_keys() && invite.serialize() == bytes));
  CHECK_HAS(error_of([&] { invite.require_valid(ticket.ends() + 1); }), "has expired");

  const auto deposit = doc::parse_json(format_1("deposit.json")).value_or(doc::Value());
  const auto keys = pki::decrypt(pki::from_base64(deposit["sealed"].str()).value_or(""), ticket.secret).value_or("");
  const auto server = doc::parse_json(keys).value_or(doc::Value())["etcd-server"]["certificate"].str();
  CHECK(pki::Certificate::first_in(server).serial == ticket.serials.front());
}

TEST_CASE("the note on the timer of format 1 opens") {
  const TemporaryRoot root;
  root.files.write("/var/lib/etcdboot/timer.json", format_1("timer.json"));
  const auto note = node::load_timer_note(root.files);
  CHECK((!note.is_off && note.is_reset && note.options == node::TimerOptions{true, 5min, "/var/lib/m.prom", "3m"}));
}

TEST_CASE("a report, the order of an upload and a snapshot's name of format 1 open") {
  constexpr etcd::Id cluster_id = 0x5d24e7aa0605a966;
  const auto authority = format_1("report-ca.crt");
  const auto upload = cluster::verify_upload({format_1("ordered-config.json"), 2}, authority);
  CHECK(upload.order == 1);
  const auto report = cluster::verify_report(format_1("report.json"), cluster_id, 0x78243b7276c832d5, authority)
                          .value_or(cluster::Report());
  // Were the digest to change, every member would seem to be behind.
  CHECK(phases::config_digest(upload.yaml) == "f412c287ff4d46ff");
  CHECK(report.config == phases::config_digest(""));
  const backup::Snapshot saved{report.backup.newest, backup::HistoryName::of(cluster_id, upload.founding_mark)};
  CHECK(saved.name() == "etcd-20261229T032537Z-5d24e7aa0605a966-10dd2598.db");
}

TEST_CASE("a segment of format 1 opens, and goes on from its snapshot") {
  const backup::Settings settings{TESTDATA "/formats/1/chain"};
  const host::Files files(host::real_disk());
  cluster::SignedStore store(settings, backup::open_folder(settings.to, files, host::real_system()));
  const auto trust = phases::trusts_in_store(store.read_records(), {}, "").at(0);
  const phases::StoredChain chain{store, trust.signers, trust.records.at(0).history.name};
  const auto base = chain.base_for({UINT64_MAX}).value_or(backup::Base());
  const auto last = backup::end_of_chain(base, chain.list_since(0), chain.soundness()).value_or(backup::Segment());
  std::string told;
  etcd::RevisionDigest digest(last.last);
  const auto plain = backup::decompressed(backup::source_of_file(files, settings.place_of(last.name())), "it");
  const auto end = etcd::read_change_file(plain, [&](const etcd::Change& change) {
    told.append(change.key()).append(change.is_delete ? " deleted" : "=").append(change.value()).append(";");
    digest.add(change);
  });
  CHECK((told == "/a=leased;/b=plain;/b deleted;" && end.lease_lives == etcd::LeaseLives{{7, 900}}));
  // Were the digest to change, no segment would follow an earlier release's.
  CHECK(text::to_hex(digest.result()) == text::to_hex(pki::sha256("4-\n\x02/b")));
}

TEST_CASE("a store of format 1 opens, with its record, its signatures and the date of a revocation") {
  const backup::Settings settings{TESTDATA "/formats/1/store"};
  const host::Files files(host::real_disk());
  cluster::SignedStore store(settings, backup::open_folder(settings.to, files, host::real_system()));
  const auto trust = phases::trusts_in_store(store.read_records(), {}, "").at(0);
  const auto& record = trust.records.at(0);
  CHECK(
      (record.trust.ended.at(record.trust.revoked.at(0)) <= record.time && phases::backup_settings_in(record.backup)));
  // Were the tag to change, every node would store the record again.
  CHECK(backup::trust_files_in(store.listing(), backup::TrustFile::Kind::record).at(0).tag == record.tag());
  const auto name = backup::snapshots_in(store.listing()).at(0).name();
  REQUIRE(store.is_sound(name, trust.signers));
  const auto plain = backup::decompressed(backup::source_of_file(files, settings.place_of(name)), name)(1U << 20U);
  CHECK(text::to_hex(pki::sha256(plain)) == store.signature(name)->sha256);
}

TEST_CASE("a node's files of format 1 open, and lose nothing when they are saved again") {
  const TemporaryRoot root;
  for (const auto* name : {"node.json", "journal.json"})
    root.files.write(std::string("/var/lib/etcdboot/") + name, format_1(name));
  const auto state = node::load_state(root.files);
  const auto journal = node::load_journal(root.files).value_or(node::Journal());
  CHECK(node::command_of(journal) == "apply");
  CHECK(layers::inputs_of(state).patches.size() == 1);
  node::save_state(root.files, state);
  node::save_journal(root.files, journal);
  for (const auto* name : {"node.json", "journal.json"})
    CHECK(root.files.read(std::string("/var/lib/etcdboot/") + name) == format_1(name));
}

TEST_CASE("the notes of maintain open for their own member alone, and lose nothing") {
  const TemporaryRoot root;
  const std::string file = "/var/lib/etcdboot/upkeep.json";
  const etcd::Identity member{0xcdf818194e3a8c32, 0x8e9e05c52164694d};
  root.files.write(file, format_1("upkeep.json"));
  CHECK(node::load_upkeep(root.files, {member.cluster_id, 1}).newest_upload == 0);
  const auto upkeep = node::load_upkeep(root.files, member);
  root.files.write(file, "damaged");
  node::save_upkeep(root.files, member, upkeep);
  CHECK(root.files.read(file) == format_1("upkeep.json"));
}

TEST_CASE("the record of trust, a certificate on record and a restart that is due of format 1 open") {
  pki::Bundle certificates;
  certificates[pki::Role::ca].certificate = format_1("trust-ca.crt");
  const auto verdict = cluster::verify_trust(format_1("trust.json"), certificates);
  const auto& trust = verdict.trust;
  CHECK((verdict.kind == cluster::TrustVerdict::Kind::accepted && trust.stage == cluster::Trust::Stage::trusting));
  CHECK((trust.from == format_1("trust-ca.crt") && pki::is_signed_by(trust.bridge, trust.from) && !trust.list.empty()));

  const TemporaryRoot root;
  root.files.write("/var/lib/etcdboot/issued/any.json", format_1("issued.json"));
  root.files.write("/var/lib/etcdboot/restart-due.json", format_1("restart-due.json"));
  const auto issued = node::load_issued(root.files).at(0);
  CHECK((issued.name == "prometheus" && Strings{issued.certificate.serial} == trust.revoked));
  CHECK(node::load_restart_due(root.files) == node::RestartDue::member);
}

TEST_CASE("a history and what a node saw last of format 1 open, and lose nothing") {
  const auto history = cluster::History::of(0x90a688dec944161d, "", format_1("history.json"));
  CHECK((history.forks.at(0).revision == 45 && history.forks.at(0).is_in_place && history.replaced.size() == 1));
  CHECK(history.former_urls().size() == 2);

  const TemporaryRoot root;
  const std::string file = "/var/lib/etcdboot/last-seen.json";
  root.files.write(file, format_1("last-seen.json"));
  CHECK(node::load_last_seen(root.files, 1).time == 0);
  const auto seen = node::load_last_seen(root.files, history.name.cluster_id);
  CHECK(seen.history.to_json() == doc::parse_json(format_1("history.json")));
  root.files.write(file, "damaged");
  node::save_last_seen(root.files, seen, 0s);
  CHECK(doc::parse_json(root.files.read(file).value_or("")) == doc::parse_json(format_1("last-seen.json")));
}

TEST_CASE("a request for certificates of format 1 opens, for its own member alone") {
  const etcd::KeyValue stored{format_1("renewal.json"), 2};
  const auto renewal = cluster::Renewal::parse(stored, 0xd92129f9c59bea9a, 0xad57e017a564cd80);
  CHECK((renewal.is_proven && renewal.wanted.size() == 4 && renewal.is_open()));
  CHECK(!cluster::Renewal::parse(stored, 0xd92129f9c59bea9a, 1).is_proven);
}

TEST_CASE("an adoption's journal and a stopped, adopted member's state of format 1 open whole") {
  const TemporaryRoot root;
  root.files.write("/var/lib/etcdboot/journal.json", format_1("adopt-journal.json"));
  root.files.write("/var/lib/etcdboot/node.json", format_1("stopped-node.json"));
  const auto state = node::load_state(root.files);
  const auto journal = node::load_journal(root.files).value_or(node::Journal());
  CHECK(node::command_of(journal) == "adopt");
  CHECK((state.former.service == "etcd.service" && !state.stopped_member.empty()));
  node::save_state(root.files, state);
  node::save_journal(root.files, journal);
  CHECK(root.files.read("/var/lib/etcdboot/journal.json") == format_1("adopt-journal.json"));
  CHECK(root.files.read("/var/lib/etcdboot/node.json") == format_1("stopped-node.json"));
}

TEST_CASE("each kind of journal opens as it was saved") {
  const TemporaryRoot root;
  const auto urls = net::parse_urls("https://192.0.2.1:2380");
  node::ApplyRecord change{node::ApplyRecord::Stage::undoing, 7, "old", "new", "fallback", urls, urls, urls, false};
  change.certificates.written[pki::Role::peer] = "successor";
  const std::vector<node::Journal> journals{
      node::InitRecord{"member", urls},
      node::SealRecord{"unsealed", "sealed"},
      node::JoinRecord{node::JoinRecord::Stage::promoting, 7, "member", urls, urls, "digest", "stamp"},
      change,
      node::RestoreRecord{true, node::RestoreRecord::Stage::installing, "old", "new", true, 99},
      node::RestoreRecord{false, node::RestoreRecord::Stage::starting, "", "new"},
      node::ResetRecord{"member", "stamp", 7, false, true, true}};
  const auto saved = [&](const node::Journal& journal) {
    node::save_journal(root.files, journal);
    return root.files.read("/var/lib/etcdboot/journal.json");
  };
  for (const auto& journal : journals) {
    const auto bytes = saved(journal);
    const auto loaded = node::load_journal(root.files).value_or(node::Journal());
    CHECK(loaded.index() == journal.index());
    CHECK(saved(loaded) == bytes);
  }
}

TEST_CASE("a newer format is refused, and not overwritten") {
  const TemporaryRoot root;
  root.files.write("/var/lib/etcdboot/node.json", R"({"format": 2})");
  CHECK_HAS(error_of([&] { node::load_state(root.files); }), "newer etcdboot");
}

}  // namespace etcdboot::test
