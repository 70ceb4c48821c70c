#include "lib/backup/settings.hpp"

#include "lib/config/backup.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::backup {
namespace {

bool is_made_of(const std::string& word, std::string_view marks) {
  const auto letters = "abcdefghijklmnopqrstuvwxyz0123456789" + std::string(marks);
  return !word.empty() && text::lower(word).find_first_not_of(letters) == std::string::npos;
}

struct RetentionField {
  const char* name;
  config::Field config::LocalEtcd::*field;
  std::size_t Retention::*count;
};
constexpr RetentionField retention_fields[] = {
    {"keep", &config::LocalEtcd::backup_keep, &Retention::last},
    {"keepDaily", &config::LocalEtcd::backup_keep_daily, &Retention::daily},
    {"keepWeekly", &config::LocalEtcd::backup_keep_weekly, &Retention::weekly},
    {"keepMonthly", &config::LocalEtcd::backup_keep_monthly, &Retention::monthly},
};

class SettingsReader {
 public:
  SettingsReader(config::LocalEtcd given, Diagnostics& diagnostics)
      : given_(std::move(given)), diagnostics_(diagnostics) {}

  Settings read() {
    if (given_.backup_to) read_store(given_.backup_to);
    if (given_.backup_endpoint) read_server(given_.backup_endpoint);
    if (given_.backup_recipients) read_recipients(given_.backup_recipients);

    settings_.region = given_.backup_region.value;
    if (given_.backup_region && !is_region(settings_.region))
      refuse("region", given_.backup_region, "is no region's name", "write it as eu-west-1");
    settings_.ca_file = given_.backup_ca_file.value;
    if (given_.backup_ca_file && !settings_.ca_file.starts_with('/'))
      refuse("caFile", given_.backup_ca_file, "is no absolute path", "start it with /");

    if (given_.backup_every) settings_.every = text::parse_period(given_.backup_every.value).value_or(0s);
    if (settings_.every < 1s || settings_.every > 24h * 3650)
      refuse("every", given_.backup_every, "is no period from 1s to 3650d", "write it as 30m, 6h or 1d");
    if (const auto& word = given_.backup_continuous) {
      if (doc::kind_of_plain(word.value) != doc::Value::Kind::boolean)
        refuse("continuous", word, "is neither true nor false", "write one of those");
      settings_.is_continuous = doc::Value(word.value).truth();
    }
    for (const auto& [name, field, count] : retention_fields) {
      if (!(given_.*field)) continue;
      const auto number = text::parse_unsigned((given_.*field).value);
      const bool is_last = count == &Retention::last;
      if (!number || (is_last && *number == 0))
        refuse(name, given_.*field, is_last ? "is no number from 1 up" : "is no number from 0 up", "write it as 12");
      settings_.keep.*count = number.value_or(0);
    }
    read_server_side_encryption(given_.backup_server_side_encryption, given_.backup_kms_key_id);
    return settings_;
  }

 private:
  void refuse(const std::string& name, const config::Field& field, const std::string& why, const std::string& fix) {
    diagnostics_.refuse(field.origin,
                        "etcd.local.backup." + name + " is " + text::quote(field.value) + ", which " + why, fix);
  }

  // The message must not repeat the credentials.
  bool holds_credentials(const std::string& name, const config::Field& field, const std::string& part) {
    if (!text::has(part, "@")) return false;
    diagnostics_.refuse(field.origin,
                        "etcd.local.backup." + name + " holds credentials, and the config is not kept secret",
                        "put them into AWS's variables or shared files on each node");
    return true;
  }

  void read_store(const config::Field& to) {
    if (to.value.starts_with('/')) {
      settings_.to = path::clean(to.value);
      return;
    }
    const auto url = text::cut(to.value, "://");
    const auto place = text::cut(url.after, "/");
    // A secret key may have a slash in it.
    if (holds_credentials("to", to, text::has(place.before, ":") ? url.after : place.before)) return;
    auto folders = text::split(place.after, '/');
    std::erase(folders, "");
    if (text::lower(url.before) != "s3" || !is_made_of(place.before, ".-_") || place.before.starts_with('.') ||
        contains(folders, ".") || contains(folders, "..")) {
      return refuse("to", to, "is neither s3://BUCKET/PREFIX nor an absolute path",
                    "write one of those; the URL of a server goes into `endpoint`");
    }
    settings_.bucket = place.before;
    settings_.to = "s3://" + place.before;
    for (const auto& folder : folders) {
      settings_.prefix += folder + "/";
      settings_.to += "/" + folder;
    }
  }

  void read_server(const config::Field& field) {
    if (holds_credentials("endpoint", field, field.value)) return;
    const auto endpoint = read_endpoint(field.value);
    if (!endpoint.url) refuse("endpoint", field, endpoint.fault, endpoint.fix);
    settings_.endpoint = endpoint.url;
  }

  void read_server_side_encryption(const config::Field& kind, const config::Field& key) {
    auto& header = settings_.server_side_encryption = kind ? kind.value : key ? "aws:kms" : "";
    settings_.kms_key_id = key.value;
    if (!contains(Strings{"", "AES256", "aws:kms", "aws:kms:dsse"}, header))
      refuse("serverSideEncryption", kind, "S3 does not know", "write AES256, aws:kms or aws:kms:dsse");
    if (key && !is_made_of(key.value, ":/_-."))
      refuse("kmsKeyId", key, "is no key's id, alias or ARN", "copy it from KMS");
    if (key && header == "AES256")
      refuse("kmsKeyId", key, "AES256 has no use for", "set serverSideEncryption to aws:kms");
  }

  void read_recipients(const config::Field& recipients) {
    settings_.recipients = config::recipients_in(given_);
    for (const auto& each : settings_.recipients) {
      const bool is_age_key = each.starts_with("age1") && each.size() >= 62 && is_made_of(each, "-_.+");
      if (is_age_key || each.starts_with("ssh-ed25519 ") || each.starts_with("ssh-rsa ")) continue;
      // The item may be a private key, which the message must not repeat.
      diagnostics_.refuse(recipients.origin,
                          "etcd.local.backup.recipients has an item that is no public key of age or SSH",
                          "list each key whole, as `age-keygen -y FILE` prints it; never put a private key here");
    }
  }

  config::LocalEtcd given_;
  Diagnostics& diagnostics_;
  Settings settings_;
};

}  // namespace

bool is_same_store(const config::LocalEtcd& one, const config::LocalEtcd& other) {
  return path::clean(one.backup_to.value) == path::clean(other.backup_to.value);
}

config::LocalEtcd as_safe_as(config::LocalEtcd wanted, const config::LocalEtcd& stored, Diagnostics& diagnostics) {
  if (wanted.backup_to.value == config::no_backup || stored.backup_to.value == config::no_backup) return wanted;
  const auto take = [&](const char* name, config::Field& field, const std::string& value) {
    if (field && field.value != value) {
      diagnostics.warn(field.origin, std::string("the stored config's etcd.local.backup.") + name +
                                         " holds, and not this one; `etcdboot config upload` changes it");
    }
    field.value = value;
  };
  if (auto recipients = config::recipients_in(stored); !recipients.empty()) {
    // An older file may name a key that has been taken out since. Another store may have readers of its own.
    if (!is_same_store(wanted, stored)) append(recipients, config::recipients_in(wanted));
    take("recipients", wanted.backup_recipients, text::join(text::distinct(recipients), "\n"));
  }
  for (const auto& [name, field, count] : retention_fields) {
    const auto number = [usual = Retention().*count](const config::Field& each) {
      return each ? text::parse_unsigned(each.value) : usual;
    };
    if (stored.backup_to && number(wanted.*field) && number(wanted.*field) < number(stored.*field))
      take(name, wanted.*field, std::to_string(number(stored.*field).value_or(0)));
  }
  return wanted;
}

Endpoint read_endpoint(const std::string& typed) {
  const auto url = net::parse_endpoint(typed, text::lower(typed).starts_with("http://") ? 80 : 443);
  if (!url) return {{}, "is no URL of a server", "write https://HOST or https://HOST:PORT, with no path"};
  if (const auto ip = url->ip(); ip && !ip->is_routable() && !ip->is_loopback())
    return {{}, "is a link-local, multicast or wildcard address", "name the S3 server"};
  return {url};
}

bool is_region(const std::string& name) { return is_made_of(name, "-_"); }

std::optional<Settings> read_settings(const std::vector<config::Cluster>& clusters, Diagnostics& diagnostics,
                                      Layers layers) {
  config::LocalEtcd given;
  for (const auto& cluster : clusters) config::overlay_backup(given, cluster.etcd);
  if (given.backup_to.value == config::no_backup) return std::nullopt;

  auto settings = SettingsReader(given, diagnostics).read();
  if (given.backup_to) return settings;
  for (const auto& field : config::backup_fields) {
    if (layers == Layers::partial || !(given.*field.member)) continue;
    diagnostics.refuse((given.*field.member).origin,
                       std::string("etcd.local.backup has `") + field.path + "`, and no layer names its store",
                       "add `to: s3://BUCKET/PREFIX`, or a folder");
    break;
  }
  return std::nullopt;
}

}  // namespace etcdboot::backup
