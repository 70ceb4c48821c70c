#include "lib/node/data.hpp"

#include "lib/text/path.hpp"

namespace etcdboot::node {
namespace {

constexpr const char* aside_mark = ".aside-";
constexpr const char* staging_mark = ".etcdboot-staging";
constexpr const char* salvage_mark = ".etcdboot-salvage";

void find_members(const host::Files& files, const std::string& folder, int depth, Strings& found) {
  for (const auto& name : files.list(folder)) {
    const auto below = path::join(folder, name);
    const bool is_ours = name == "member" || name.starts_with(".etcdboot-") || text::has(name, aside_mark);
    if (is_ours || name == "lost+found" || !files.is_folder(below)) continue;
    if (files.exists(path::join(below, "member/snap/db")) || !files.list(path::join(below, "member/wal")).empty()) {
      found.push_back(below);
    } else if (depth > 1) {
      find_members(files, below, depth - 1, found);
    }
  }
}

}  // namespace

Data::Data(const host::Files& files, const member::Spec& member)
    : files_(&files), directory_(member.data_dir()), wal_(member.wal_dir()) {
  if (directory_.empty())
    throw Error("this member's data-dir lies in no folder of the host", "correct its manifest by hand");
  if (wal_.empty()) wal_ = path::join(member_dir(), "wal");
  if (!path::within(wal_, member_dir())) separate_wal_ = wal_;
}

std::string Data::member_dir() const { return path::join(directory_, "member"); }
std::string Data::wal_dir() const { return wal_; }
std::string Data::database() const { return path::join(member_dir(), "snap/db"); }
std::string Data::staging_dir() const { return path::join(directory_, staging_mark); }
std::string Data::salvage_dir() const { return path::join(directory_, salvage_mark); }
std::string Data::salvaged_database() const { return path::join(salvage_dir(), "member/snap/db"); }

Strings Data::parts() const {
  return separate_wal_.empty() ? Strings{member_dir()} : Strings{member_dir(), separate_wal_};
}

bool Data::exists() const {
  auto in_wal = files_->list(wal_);
  std::erase(in_wal, etcd::dummy_wal_segment);
  return !files_->list(member_dir()).empty() || !in_wal.empty();
}

int Data::process() const { return files_->lock_holder(database()); }

void Data::prepare() const {
  // A link into a volume may lead to a folder that is yet to be made.
  files_->make_folder(files_->is_rooted() ? directory_ : files_->without_links(directory_), 0700);
  if (files_->exists(member_dir()) && !files_->is_folder(member_dir())) files_->remove(member_dir());
  if (const auto note = path::join(wal_, etcd::dummy_wal_segment); files_->exists(note)) files_->remove(note);
}

Fact Data::is_open() const {
  const bool is_held = process() != 0;
  return is_held || !files_->is_rooted() ? Fact::known(is_held) : Fact::unknown("under --rootfs");
}

bool Data::needs_block_after_move(const Data& present) const {
  if (present.process() == 0) return false;
  // A link or a bind mount may make one place of the two.
  if (process() == 0) return files_->is_folder(member_dir()) || !files_->exists(member_dir());
  return wal_ != present.wal_ && etcd::wal_fingerprint(*files_, wal_).empty() &&
         !files_->exists(path::join(wal_, etcd::dummy_wal_segment));
}

Strings Data::block_after_move(const Data& present, const std::string& stamp) const {
  // With a link or a bind mount, both paths may lead to the same data.
  const auto is_open = [&](const std::string& file) { return files_->lock_holder(file) != 0; };
  if (!is_open(present.database())) return {};
  const auto note = "etcdboot keeps etcd from starting here, as the data has moved to " + present.directory_ +
                    " and its WAL to " + present.wal_ + ". Remove this file to move them back.\n";
  Strings moved;
  if (!is_open(database())) {
    if (files_->is_folder(member_dir()))
      files_->rename(member_dir(), moved.emplace_back(text::join({member_dir(), stamp}, aside_mark)));
    files_->write(member_dir(), note);
  } else if (etcd::wal_fingerprint(*files_, wal_).empty() && wal_ != present.wal_) {
    // etcd would replace a plain file with a new WAL folder, but it fails on a segment that it cannot read.
    files_->write(path::join(wal_, etcd::dummy_wal_segment), note);
  }
  return moved;
}

Strings Data::set_aside_here() const {
  Strings found;
  for (const auto& name : files_->list(directory_)) {
    if (name.starts_with(std::string("member") + aside_mark)) found.push_back(path::join(directory_, name));
  }
  return found;
}

Strings Data::others_below() const {
  Strings found;
  find_members(*files_, directory_, 3, found);
  return found;
}

// etcd goes on acknowledging writes after its folder is renamed.
void Data::require_closed(const std::string& database) const {
  if (files_->lock_holder(database) != 0)
    throw Error("a process still has " + database + " open", "stop it, then run the command again");
}

Strings Data::set_aside(const std::string& stamp) const {
  require_closed(database());
  Strings moved;
  for (const auto& part : parts()) {
    const auto target = text::join({part, stamp}, aside_mark);
    if (files_->exists(part) && !files_->exists(target)) files_->rename(part, target);
    if (files_->exists(target)) moved.push_back(target);
  }
  return moved;
}

Strings Data::bring_back(const std::string& stamp, const std::string& stamp_for_newer) const {
  Strings moved;
  for (const auto& part : parts()) {
    const auto source = text::join({part, stamp}, aside_mark);
    if (!files_->exists(source)) continue;
    if (files_->exists(part)) {
      require_closed(database());
      files_->rename(part, moved.emplace_back(text::join({part, stamp_for_newer}, aside_mark)));
    }
    files_->rename(source, part);
  }
  return moved;
}

bool Data::has_set_aside(const std::string& stamp) const {
  const auto all = parts();
  return std::any_of(all.begin(), all.end(), [&](const std::string& part) {
    return files_->exists(text::join({part, stamp}, aside_mark));
  });
}

bool Data::is_set_aside(const std::string& path) { return text::has(path::base_name(path), aside_mark); }

void Data::copy_to_salvage() const {
  const auto copy = path::join(salvage_dir(), "member");
  files_->make_folder(salvage_dir(), 0700);
  files_->copy_tree(path::join(member_dir(), "snap"), path::join(copy, "snap"));
  files_->copy_tree(wal_, path::join(copy, "wal"));
  chown_like_directory(salvage_dir());
}

void Data::clear_salvage() const {
  require_closed(salvaged_database());
  files_->remove_tree(salvage_dir());
}

// An image may name a user of its own, and only the data directory's owner shows which user that is.
void Data::chown_like_directory(const std::string& path) const {
  const auto owner = files_->access(directory_);
  if (owner && owner->user != 0) files_->chown_tree(path, owner->user, owner->group);
}

void Data::finish_staging() const {
  chown_like_directory(staging_dir());
  files_->sync_tree(staging_dir());
  const auto staged = path::join(staging_dir(), "member/wal");
  if (!separate_wal_.empty()) {
    files_->copy_tree(staged, separate_wal_ + staging_mark);
    chown_like_directory(separate_wal_ + staging_mark);
    files_->sync_tree(separate_wal_ + staging_mark);
    files_->remove_tree(staged);
  } else if (const auto place = path::join(staging_dir(), wal_.substr(directory_.size() + 1)); place != staged) {
    files_->rename(staged, place);
  }
}

bool Data::is_salvage_open() const { return files_->lock_holder(salvaged_database()) != 0; }

bool Data::has_staged() const { return files_->exists(path::join(staging_dir(), "member")); }

void Data::install_staged() const {
  if (!separate_wal_.empty() && files_->exists(separate_wal_ + staging_mark))
    files_->rename(separate_wal_ + staging_mark, separate_wal_);
  if (has_staged()) files_->rename(path::join(staging_dir(), "member"), member_dir());
  clear_staging();
}

void Data::clear_staging() const {
  clear_salvage();
  files_->remove_tree(staging_dir());
  if (!separate_wal_.empty()) files_->remove_tree(separate_wal_ + staging_mark);
}

int process_of(const host::Files& files, const member::Spec& member) {
  return member.data_dir().empty() ? 0 : Data(files, member).process();
}

}  // namespace etcdboot::node
