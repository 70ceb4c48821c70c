#include "lib/backup/recipients.hpp"

#include <fmt/core.h>

#include <array>

#include "lib/config/backup.hpp"
#include "lib/pki/crypto.hpp"

namespace etcdboot::backup {
namespace {

// A recipient of age's is bech32 (BIP 173): a name, the digit 1, and data that ends in six letters of checksum.
std::string name_in_bech32(const std::string& recipient) { return recipient.substr(0, recipient.rfind('1')); }

bool has_right_checksum(const std::string& recipient) {
  constexpr std::string_view alphabet = "qpzry9x8gf2tvdw0s3jn54khce6mua7l";
  constexpr std::array generator{0x3b6a57b2U, 0x26508e6dU, 0x1ea119faU, 0x3d4233ddU, 0x2a1462b3U};
  std::size_t sum = 1;
  const auto add = [&](std::size_t digit) {
    const auto carried = sum >> 25U;
    sum = (sum & 0x1ffffffU) << 5U ^ digit;
    for (std::size_t bit = 0; bit < generator.size(); ++bit) sum ^= (carried >> bit & 1U) * generator.at(bit);
  };
  const auto name = name_in_bech32(recipient);
  for (const unsigned char letter : name) add(letter / 32U);
  add(0);
  for (const unsigned char letter : name) add(letter % 32U);
  for (const char letter : recipient.substr(name.size() + 1)) {
    if (!contains(alphabet, letter)) return false;
    add(alphabet.find(letter));
  }
  return sum == 1;
}

// An SSH key has no checksum. It is a row of strings, each after its length: its type, and one number or two.
bool is_whole_ssh_key(const Strings& words) {
  auto rest = pki::from_base64(words.size() > 1 ? words[1] : "").value_or("");
  Strings parts;
  while (rest.size() >= 4) {
    std::size_t size = 0;
    for (const unsigned char byte : rest.substr(0, 4)) size = size << 8U | byte;
    if (size > rest.size() - 4) return false;
    parts.push_back(rest.substr(4, size));
    rest.erase(0, size + 4);
  }
  return rest.empty() && parts.size() == (words[0] == "ssh-rsa" ? 3 : 2) && parts[0] == words[0];
}

}  // namespace

void check_recipients(const std::vector<config::Cluster>& clusters, Diagnostics& diagnostics) {
  for (const auto& cluster : clusters) {
    for (const auto& each : config::recipients_in(cluster.etcd)) {
      const bool is_ssh = each.starts_with("ssh-ed25519 ") || each.starts_with("ssh-rsa ");
      if (is_ssh ? is_whole_ssh_key(text::words(each)) : !each.starts_with("age1") || has_right_checksum(each))
        continue;
      // A private key may have been pasted after it.
      diagnostics.refuse(
          cluster.etcd.backup_recipients.origin,
          fmt::format("the recipient that begins {} is mistyped or cut short{}",
                      text::quote(each.substr(0, is_ssh ? 48 : 12)), is_ssh ? "" : ": its checksum is wrong"),
          is_ssh ? "copy it again from the .pub file" : "copy it again, as `age-keygen -y FILE` prints it",
          ProblemId::backup_recipients);
    }
  }
}

void check_plugins(const std::vector<config::Cluster>& clusters, host::System& system, Diagnostics& diagnostics) {
  config::LocalEtcd merged;
  for (const auto& cluster : clusters) config::overlay_backup(merged, cluster.etcd);
  for (const auto& each : config::recipients_in(merged)) {
    if (!each.starts_with("age1") || !has_right_checksum(each)) continue;
    const auto kind = text::cut(name_in_bech32(each), "age1").after;
    // age has the last three built in from 1.3.
    if (contains(Strings{"", "pq", "tag", "tagpq"}, kind) || !system.find_program("age-plugin-" + kind).empty())
      continue;
    diagnostics.refuse(merged.backup_recipients.origin,
                       "a recipient needs the program " + text::quote("age-plugin-" + kind) + ", which is not on PATH",
                       "install it here and on every node", ProblemId::no_age);
  }
}

}  // namespace etcdboot::backup
