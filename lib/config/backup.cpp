#include "lib/config/backup.hpp"

namespace etcdboot::config {
namespace {

Field read_recipients(const Cursor& place) {
  if (place.value().is_null()) return {};
  Strings recipients;
  for (const auto& field : place.fields()) recipients.push_back(field.value);
  // An unset variable in a template must not quietly turn encryption off.
  if (recipients.size() != place.value().items().size())
    place.refuse("has an empty item", "fill it in; `recipients: []` turns encryption off");
  return {recipients.empty() ? no_recipients : text::join(recipients, "\n"), place.origin()};
}

}  // namespace

void read_backup(const Cursor& backup, LocalEtcd& etcd) {
  const auto& value = backup.value();
  if (value.is_null()) return;
  if (value.is_scalar() && doc::kind_of_plain(value.str()) == doc::Value::Kind::boolean && !backup.truth()) {
    etcd.backup_to = {no_backup, backup.origin()};
    return;
  }
  if (value.entries().empty())
    return backup.refuse("names no store",
                         "write it as {to: s3://BUCKET/PREFIX} or {to: /FOLDER}, or as false for none");

  Strings keys;
  for (const auto& field : backup_fields) {
    const auto place = backup[keys.emplace_back(field.path)];
    etcd.*field.member = field.member == &LocalEtcd::backup_recipients ? read_recipients(place) : place.field();
  }
  backup.refuse_unknown(keys);
}

doc::Value backup_to_value(const LocalEtcd& etcd) {
  if (etcd.backup_to.value == no_backup) return false;
  doc::Value section;
  for (const auto& field : backup_fields) {
    if (const auto& given = etcd.*field.member) section.slot(field.path) = given.value;
  }
  if (etcd.backup_recipients) section.slot("recipients") = recipients_in(etcd);
  return section;
}

Strings recipients_in(const LocalEtcd& etcd) {
  const auto& lines = etcd.backup_recipients.value;
  return lines == no_recipients ? Strings() : text::split(lines, '\n');
}

bool has_backup(const LocalEtcd& etcd) { return !backup_to_value(etcd).is_null(); }

void overlay_backup(LocalEtcd& low, const LocalEtcd& high) {
  if (!has_backup(high)) return;
  if (low.backup_to.value == no_backup || high.backup_to.value == no_backup) return set_backup(low, high);
  for (const auto& field : backup_fields) (low.*field.member).override_with(high.*field.member);
}

void set_backup(LocalEtcd& etcd, const LocalEtcd& source) {
  for (const auto& field : backup_fields) etcd.*field.member = source.*field.member;
}

}  // namespace etcdboot::config
