#include "phases/snapshot/backup.hpp"

#include "lib/backup/age.hpp"
#include "lib/backup/compression.hpp"
#include "lib/certs/trust.hpp"
#include "lib/etcd/auth.hpp"
#include "lib/etcd/rows.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/pki/chain.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/text/encoding.hpp"
#include "phases/steps/node_files.hpp"
#include "phases/views/credentials.hpp"
#include "phases/views/shared.hpp"

namespace etcdboot::phases {
namespace {

using backup::TrustFile;

// etcd computes the checksum as it sends, so it matches for a damaged database too.
void require_whole_database(const node::Scratch& scratch, const std::string& path, const net::Url& member) {
  try {
    etcd::Bolt(scratch.files(), path).check();
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    throw Error(Exit::failed, ProblemId::damaged_snapshot,
                "the snapshot from " + member.str() + " is not stored: " + error.what(),
                "run `etcdboot doctor` on that member");
  }
}

}  // namespace

BackupWriter::BackupWriter(const World& world, cluster::SignedStore& store, const NodeView& node,
                           const cluster::History& history, const cluster::Trust& trust, const cluster::Upload& upload)
    : world_(world),
      store_(store),
      record_{history, node.certificates[pki::Role::ca].certificate, trust, with_backup_of("", upload.yaml),
              upload.order},
      signers_(signers_under(node.certificates, trust)),
      founding_mark_(upload.founding_mark) {
  world.if_possible("", [&] {
    if (auto pair = signing_pair(world, node); signers_.may_sign(pair.certificate, history.name))
      signer_ = std::move(pair);
  });
  const auto& recipients = store.settings().recipients;
  if (recipients.empty()) return;
  for (const auto& each :
       pki::Certificate::parse_all(pki::without_authorities(trust.with_new_ca(record_.authority), trust.former))) {
    if (const auto key = certs::key_for(each.pem, node.certificates, node.spares); !key.empty())
      keys_[cluster::tag_of({pki::pin_of(each)}) + cluster::tag_of(recipients)] = key;
  }
}

std::string BackupWriter::ca_pin() const {
  const auto chain = pki::chain_of(signer_.certificate, record_.authority);
  return chain.is_trusted() ? pki::pin_of(chain.links.at(chain.checked - 1)) : "";
}

std::vector<TrustFile> BackupWriter::wanted_files() const {
  if (!can_sign()) return {};
  std::vector<TrustFile> files{{TrustFile::Kind::record, 0, record_.history.name, record_.tag()}};
  for (const auto& [tag, key] : keys_) files.push_back({TrustFile::Kind::ca_key, 0, record_.history.name, tag});
  return files;
}

bool BackupWriter::has(const TrustFile& wanted) {
  auto files = backup::trust_files_in(store_.listing(), wanted.kind);
  try {
    return std::any_of(files.rbegin(), files.rend(), [&](const TrustFile& each) {
      return each.history == wanted.history && each.tag == wanted.tag && store_.is_sound(each.name(), signers_);
    });
  } catch (const Error& error) {
    // One that is archived is no help in a hurry. Any other failure to read must keep no snapshot from being saved.
    world_.cancellation.check();
    return error.id() != ProblemId::backup_archived;
  }
}

// A name tells no finer time than seconds, and no file is ever replaced.
std::time_t BackupWriter::free_second(const std::function<std::string(std::time_t)>& name_at) const {
  for (;; world_.clock.pause(100ms)) {
    const auto now = world_.clock.now();
    // Two snapshots of one second, with different endings, would have no order.
    const auto stem = text::cut(name_at(now), ".").before;
    const auto next = store_.listing().lower_bound(stem);
    if (next == store_.listing().end() || !next->first.starts_with(stem)) return now;
  }
}

void BackupWriter::put(const Executor& executor, cluster::BackupSignature signature, backup::Source source) {
  const auto& recipients = store_.settings().recipients;
  if (signature.name.ends_with(".age"))
    source = backup::encrypted(world_.system, std::move(source), recipients, executor.timeout());
  signature.recipients = cluster::tag_of(recipients);
  signature.ended = record_.trust.count_ended();
  store_.put(std::move(signature), source, signer_);
}

void BackupWriter::store_trust(Executor& executor, bool as_probe) {
  for (auto file : wanted_files()) {
    const bool is_record = file.kind == TrustFile::Kind::record;
    if (!(is_record && as_probe) && has(file)) continue;
    const std::string what = is_record ? "the CA's certificate and the record of trust" : "the CA's key, encrypted,";
    executor.run("store " + what + " in " + store_.settings().to, [&] {
      file.time = free_second([&](std::time_t time) {
        return TrustFile{file.kind, time, file.history, file.tag}.name();
      });
      const auto content = is_record ? record_.text() : keys_.at(file.tag);
      put(executor, {file.name(), 0, content.size(), text::to_hex(pki::sha256(content))},
          backup::source_of_bytes(content));
      world_.events.step("stored " + what + " as " + store_.settings().place_of(file.name()));
    });
  }
}

void BackupWriter::save_file(const Executor& executor, const cluster::BackupSignature& said,
                             const node::Scratch& scratch, const std::string& path) {
  std::uint64_t sent = 0;
  const auto read = [&, file = backup::source_of_file(scratch.files(), path)](std::size_t size) {
    world_.cancellation.check();
    auto bytes = file(size);
    world_.events.progress(sent += bytes.size(), said.size);
    return bytes;
  };
  put(executor, said, backup::compressed(read, said.size));
}

Backup BackupWriter::save(const Executor& executor, etcd::Client& client, const cluster::Survey& survey,
                          Occasion occasion) {
  const auto named = [&](std::time_t time) {
    return backup::Snapshot{time, history(), !store_.settings().recipients.empty(), 0, true, occasion.is_extra};
  };
  // What changes from here on may be missing from the snapshot, and then brings another.
  const auto release = survey.version_of_all();
  cluster::BackupEnd end{.auth = occasion.auth, .series = release ? release->series() : ""};
  if (survey.quorum.is_yes())
    world_.if_possible("", [&] { end.auth = std::max(end.auth, etcd::read_auth_state(client, release, end.auth)); });
  Backup saved{named(free_second([&](std::time_t time) { return named(time).name(); }))};
  if (saved.snapshot.is_encrypted) backup::require_age(world_.system);

  const node::Scratch scratch(world_.files, world_.system);
  const auto path = scratch.path("snapshot.db");
  saved.file = download_to_scratch(world_, client, scratch, path, executor.timeout(), [&] {
    if (end.time == 0) end.time = world_.clock.now() + 1;
  });
  require_whole_database(scratch, path, client.endpoints().front());
  const etcd::Bolt database(scratch.files(), path);
  end.revision = etcd::revisions_in(database).last;
  end.tag = tag_of(etcd::digest_of_last(database));

  const auto name = saved.snapshot.name();
  save_file(executor, {.name = name, .size = saved.file.size, .sha256 = saved.file.sha256, .end = end}, scratch, path);
  saved.snapshot.size = store_.listing().at(name);

  // Cleaning up takes permissions which a backup does not need. A more recent partial upload may belong to another
  // command, which is still running.
  world_.if_possible("", [&] {
    store_.files().drop_unfinished([&](const std::string& each) {
      const auto dated = backup::date_and_history(each);
      return dated && dated->history == saved.snapshot.history && dated->time < saved.snapshot.time - 1h / 1s;
    });
  });
  return saved;
}

}  // namespace etcdboot::phases
