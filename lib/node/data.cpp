#include "lib/node/data.hpp"

#include "lib/host/process.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::node {
namespace {

constexpr const char* aside_mark = ".aside-";
constexpr const char* staging_mark = ".etcdboot-staging";

}  // namespace

Data::Data(const host::Files& files, const manifest::Manifest& manifest)
    : files_(&files), directory_(manifest.data_dir()), wal_(manifest.wal_dir()) {
  if (directory_.empty())
    throw Error(std::string(manifest::file) + " keeps etcd's data in no hostPath volume", "mend the manifest by hand");
  if (wal_.empty()) wal_ = path::join(member_dir(), "wal");
  if (!path::within(wal_, member_dir())) separate_wal_ = wal_;
}

std::string Data::member_dir() const { return path::join(directory_, "member"); }
std::string Data::wal_dir() const { return wal_; }
std::string Data::database() const { return path::join(member_dir(), "snap/db"); }
std::string Data::staging_dir() const { return path::join(directory_, staging_mark); }

Strings Data::parts() const {
  return separate_wal_.empty() ? Strings{member_dir()} : Strings{member_dir(), separate_wal_};
}

bool Data::exists() const { return !files_->list(member_dir()).empty() || !files_->list(wal_).empty(); }

etcd::Identity Data::identity() const { return etcd::read_wal_identity(*files_, wal_); }

int Data::process() const { return host::lock_holder(files_->real(database())); }

void Data::prepare() const { files_->make_folder(directory_, 0700); }

Strings Data::set_aside(const std::string& stamp) const {
  if (process() != 0) throw Error("a process still has " + database() + " open", "stop it, then run the command again");
  Strings moved;
  for (const auto& part : parts()) {
    const auto target = text::join({part, stamp}, aside_mark);
    if (files_->exists(part) && !files_->exists(target)) files_->rename(part, target);
    if (files_->exists(target)) moved.push_back(target);
  }
  return moved;
}

void Data::bring_back(const std::string& stamp) const {
  for (const auto& part : parts()) {
    if (const auto source = text::join({part, stamp}, aside_mark); files_->exists(source)) files_->rename(source, part);
  }
}

bool Data::is_set_aside(const std::string& path) { return text::has(path::base_name(path), aside_mark); }

void Data::copy_to_staging() const {
  const auto staged = path::join(staging_dir(), "member");
  files_->make_folder(staging_dir(), 0700);
  files_->copy_tree(path::join(member_dir(), "snap"), path::join(staged, "snap"));
  files_->copy_tree(wal_, path::join(staged, "wal"));
}

void Data::finish_staging() const {
  const auto staged = path::join(staging_dir(), "member/wal");
  if (!separate_wal_.empty()) {
    files_->copy_tree(staged, separate_wal_ + staging_mark);
    files_->remove_tree(staged);
  } else if (const auto place = path::join(staging_dir(), wal_.substr(directory_.size() + 1)); place != staged) {
    files_->rename(staged, place);
  }
}

bool Data::has_staged() const { return files_->exists(path::join(staging_dir(), "member")); }

void Data::install_staged() const {
  if (!separate_wal_.empty() && files_->exists(separate_wal_ + staging_mark))
    files_->rename(separate_wal_ + staging_mark, separate_wal_);
  if (has_staged()) files_->rename(path::join(staging_dir(), "member"), member_dir());
  clear_staging();
}

void Data::clear_staging() const {
  files_->remove_tree(staging_dir());
  if (!separate_wal_.empty()) files_->remove_tree(separate_wal_ + staging_mark);
}

}  // namespace etcdboot::node
