#include "phases/snapshot/unpack.hpp"

#include <fmt/core.h>

#include "lib/backup/compression.hpp"
#include "lib/etcd/bolt.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::phases {
namespace {

constexpr std::size_t telling_start = 80;

Error damaged_snapshot(const std::string& what) {
  return {Exit::failed, ProblemId::damaged_snapshot, what,
          "use another snapshot; `etcdboot snapshot list` shows those in the store"};
}

/// The first bytes of the source, which it then gives again.
std::string peek(backup::Source& source) {
  auto start = source(telling_start);
  source = [again = backup::source_of_bytes(start), rest = std::move(source)](std::size_t size) {
    auto bytes = again(size);
    if (bytes.empty()) return rest(size);
    return bytes.size() < size ? bytes + rest(size - bytes.size()) : bytes;
  };
  return start;
}

// The next piece is unpacked while this one is checked and written.
void copy_on_two_cores(Clock& clock, const backup::Source& source, const backup::Sink& sink) {
  constexpr auto size = 4 * backup::piece_size;
  auto piece = source(size);
  for (std::string next; piece.size() == size; std::swap(piece, next))
    clock.run_together({[&] { next = source(size); }, [&] { sink(piece); }});
  sink(piece);
}

// A few compressed bytes can stand for any amount, but a database says at its start how large it is.
std::uint64_t size_in_header(backup::Source& source, const std::string& origin) {
  if (const auto size = etcd::size_of_database(peek(source))) return *size + pki::Sha256::size;
  throw damaged_snapshot(origin + " decompresses to something that is no etcd database");
}

}  // namespace

std::unique_ptr<node::Scratch> Unpacker::make_scratch() const {
  // A signal must not leave the cluster's secrets behind.
  world_.cancellation.catch_signals();
  return std::make_unique<node::Scratch>(world_.files, world_.system);
}

const backup::Identity& Unpacker::identity(const std::string& subject) {
  if (identity_file_.empty())
    throw Error(Exit::invalid, ProblemId::wrong_identity, subject + " is encrypted",
                "pass --identity with the file of a recipient's private key");
  if (identity_) return *identity_;
  backup::require_age(world_.system);
  return identity_.emplace(backup::Identity::read(world_.files, identity_file_).unlocked(world_.system, timeout_));
}

UnpackedSnapshot Unpacker::unpack(std::unique_ptr<node::Scratch> scratch, const std::string& path,
                                  const std::string& origin, std::optional<std::uint64_t> signed_size) {
  const auto files = world_.files.unrooted();
  auto source = backup::source_of_file(files, path);
  const bool is_encrypted = backup::is_encrypted(peek(source));
  const auto named = backup::Snapshot::parse(path::base_name(origin));
  if (scratch && named && named->is_encrypted && !is_encrypted)
    throw damaged_snapshot(origin + " is named as encrypted, and does not begin as age's files do");
  if (is_encrypted) source = backup::decrypted(world_.system, path, identity(origin), origin, timeout_);
  const bool is_compressed = backup::is_compressed(peek(source));
  if (is_compressed) source = backup::decompressed(source, origin);

  auto plain = path;
  std::optional<etcd::DigestCheck> digest;
  if (is_encrypted || is_compressed) {
    const auto size = signed_size     ? *signed_size
                      : is_compressed ? size_in_header(source, origin)
                                      : files.size_of_tree(path);
    // etcd's own file is larger than its database, and a copy of it has no checksum.
    const auto most = checksum_ == etcd::Checksum::optional && !signed_size ? 2 * size + (32U << 20U) : size;
    const bool is_download = scratch != nullptr;
    if (!is_download) scratch = make_scratch();
    scratch->require_room(most);
    scratch->write(plain = scratch->path("plain"), [&, &check = digest.emplace()](host::Writer& file) {
      copy_on_two_cores(world_.clock, source, [&](std::string_view bytes) {
        world_.cancellation.check();
        if (check.size() + bytes.size() > most)
          throw damaged_snapshot(origin + " unpacks to more than the " + text::format_size(most) +
                                 " that it should have");
        check.add(bytes);
        file.append(bytes);
        world_.events.progress(std::min(check.size(), size), size);
      });
    });
    if (is_download) scratch->files().remove(path);
  }

  try {
    const auto file = digest ? digest->verify(plain, checksum_) : etcd::verify_snapshot(files, plain, checksum_);
    auto view = observe_database(world_, plain);
    view.file = file;
    view.origin = origin;
    if (named) view.set_cluster(named->history.cluster_id);
    return {std::move(view), std::move(scratch)};
  } catch (const Error& error) {
    world_.cancellation.check();
    if (!scratch) throw;
    throw damaged_snapshot(text::replace_all(error.what(), plain, origin));
  }
}

UnpackedSnapshot Unpacker::from_file(const std::string& real_path) { return unpack(nullptr, real_path, real_path, {}); }

std::string Unpacker::download(cluster::SignedStore& store, const std::string& name,
                               const cluster::BackupSignature* signature, const node::Scratch& scratch) {
  const auto origin = store.settings().place_of(name);
  const auto size = store.listing().at(name);
  // A missing identity file is reported before a download that may take long.
  if (name.ends_with(".age")) identity(origin);
  if (signature != nullptr && signature->stored_size != size)
    throw damaged_snapshot(
        fmt::format("{} has {} bytes, and had {} when it was signed", origin, size, signature->stored_size));
  scratch.require_room(size);
  auto path = scratch.path("stored");
  std::uint64_t received = 0;
  scratch.write(path, [&](host::Writer& file) {
    store.files().get(name, size, [&](std::string_view bytes) {
      world_.cancellation.check();
      file.append(bytes);
      if (size > backup::piece_size) world_.events.progress(received += bytes.size(), size);
    });
  });
  return path;
}

UnpackedSnapshot Unpacker::from_store(cluster::SignedStore& store, const backup::Snapshot& snapshot,
                                      const cluster::BackupSignature* signature) {
  const auto origin = store.settings().place_of(snapshot.name());
  auto scratch = make_scratch();
  const auto path = download(store, snapshot.name(), signature, *scratch);
  auto unpacked =
      unpack(std::move(scratch), path, origin, signature != nullptr ? std::optional(signature->size) : std::nullopt);
  if (signature != nullptr && signature->sha256 != unpacked.view.file.sha256)
    throw damaged_snapshot(origin + " is not the snapshot that was signed under that name");
  unpacked.view.time = signature != nullptr && signature->end.time != 0 ? signature->end.time : snapshot.time + 1;
  return unpacked;
}

void Unpacker::fetch_decrypted(cluster::SignedStore& store, const cluster::BackupSignature& signature,
                               const node::Scratch& scratch, const std::string& path) {
  const auto origin = store.settings().place_of(signature.name);
  const auto stored = download(store, signature.name, &signature, scratch);
  if (!signature.name.ends_with(".age")) return scratch.files().rename(stored, path);
  scratch.require_room(signature.stored_size);
  scratch.write(path, [&](host::Writer& file) {
    backup::copy_all(backup::decrypted(world_.system, stored, identity(origin), origin, timeout_),
                     [&](std::string_view bytes) { file.append(bytes); });
  });
}

std::string Unpacker::decrypt(cluster::SignedStore& store, const std::string& name) {
  const auto origin = store.settings().place_of(name);
  const auto& key = identity(origin);
  const auto scratch = make_scratch();
  const auto content = store.read(name);
  scratch->files().write(scratch->path("stored"), content);
  return backup::decrypted(world_.system, scratch->path("stored"), key, origin, timeout_)(content.size() + 1);
}

}  // namespace etcdboot::phases
