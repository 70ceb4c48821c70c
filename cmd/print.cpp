#include "cmd/print.hpp"

#include <fmt/core.h>

#include "lib/doc/yaml.hpp"
#include "lib/text/units.hpp"

namespace etcdboot::cmd {
namespace {

using doc::Value;

std::string table(std::vector<Strings> rows) {
  std::vector<std::size_t> widths;
  for (auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = row[i].empty() ? "-" : text::printable(row[i]);
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::string result;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      result += row[i] + (i + 1 < row.size() ? std::string(widths[i] + 2 - row[i].size(), ' ') : "\n");
  }
  return result;
}

std::string joined(const Value& list) { return text::join(list.strings(), ","); }
std::string size_in(const Value& bytes) { return bytes.is_null() ? "" : text::format_size(bytes.number()); }
std::string place_of(const Value& item) {
  return item["source"].str() + (item["line"].is_null() ? "" : ":" + item["line"].str());
}
std::string flag_in(const Value& item) { return item["name"].str() + "=" + item["value"].str(); }
std::string counted(std::uint64_t count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}
std::string age_in(const Value& seconds) {
  return seconds.number() == 0 ? "0s"
                               : text::format_duration(from_seconds(static_cast<std::int64_t>(seconds.number())));
}

std::string finding_lines(const std::string& label, const Value& finding) {
  const auto line = [&](const std::string& start, const char* key) {
    return finding[key].str().empty() ? "" : start + text::printable(finding[key].str()) + "\n";
  };
  return line(label, "message") + line("  fix: ", "fix");
}

// A dry run reports the member's pod or unit.
bool is_definition(const Value& report) { return report.find("kind") != nullptr; }
std::string print_definition(const Value& report) {
  return report["kind"].str() == "Unit" ? report["text"].str() : doc::to_yaml(report);
}

}  // namespace

std::string print_nothing(const Value& /*report*/) { return ""; }
std::string print_text(const Value& report) { return report["text"].str(); }
std::string print_yaml(const Value& report) { return doc::to_yaml(report); }
std::string print_version(const Value& report) {
  return "etcdboot " + report["version"].str() + " (OpenSSL " + report["openssl"].str() + ")\n";
}

std::string print_init(const Value& report) {
  if (is_definition(report)) return print_definition(report);
  if (report.find("joinCommand") == nullptr) return "";
  return fmt::format(
      "To add a member, invite it here:\n\n  {}\n\nThen copy the file to that node, and run there:\n\n  {}\n\nA node "
      "that has the CA and its key needs no invite:\n\n  {}\n",
      report["inviteCommand"].str(), report["joinCommand"].str(), report["joinWithCACommand"].str());
}

std::string print_join(const Value& report) {
  if (is_definition(report)) return print_definition(report);
  if (report.find("id") == nullptr) return "";
  return fmt::format("{} is member {} of cluster {}, and serves at {}\n", report["name"].str(), report["id"].str(),
                     report["clusterId"].str(), joined(report["clientURLs"]));
}

std::string print_up(const Value& report) {
  return report.find("id") == nullptr ? print_join(report["definition"])
                                      : report["action"].str() + ": " + print_join(report);
}

std::string print_invite(const Value& report) {
  if (!report["written"].truth()) return "Would write " + report["file"].str() + "\n";
  return fmt::format("Copy {0} to {1}, and run there:\n\n  etcdboot join --control-plane --invite {0}\n",
                     report["file"].str(), report["name"].str());
}

std::string print_status(const Value& report) {
  std::vector<Strings> rows{
      {"NAME", "ID", "ROLE", "HEALTH", "VERSION", "DATABASE", "LAG", "ALARMS", "QUOTA", "CONFIG", "CERTS END"}};
  for (const auto& member : report["members"].items()) {
    rows.push_back({member["name"].str(), member["id"].str(),
                    member["leader"].truth() ? "leader" : member["role"].str(),
                    member["healthy"].truth() ? "healthy" : "unhealthy", member["version"].str(),
                    size_in(member["databaseBytes"]), member["lag"].str(), joined(member["alarms"]),
                    member["quotaPercent"].is_null() ? "" : member["quotaPercent"].str() + "%", member["config"].str(),
                    member["certificatesExpire"].str().substr(0, 10)});
  }
  auto text = rows.size() == 1 ? "" : table(rows) + "\n";
  text += report["healthy"].truth() ? "The cluster is healthy" : "The cluster is unhealthy";
  if (rows.size() > 1)
    text += fmt::format(": {} of {} up", report["healthyVoters"].str(), counted(report["voters"].number(), "voter"));
  text += report["quorum"].truth()
              ? "; it survives " + counted(report["failuresTolerated"].number(), "more failure") + ".\n"
              : ".\n";
  if (const auto& backup = report["backup"]; !backup["newest"].is_null())
    text += fmt::format("The newest backup is {} old, in {}.\n", age_in(backup["ageSeconds"]), backup["to"].str());
  for (const auto& problem : report["findings"].items()) text += finding_lines("problem: ", problem);
  return text;
}

std::string print_diagnosis(const Value& report) {
  std::string text;
  for (const auto& finding : report["findings"].items()) {
    text += finding_lines(finding["severity"].str() + ": [" + finding["id"].str() + "] ", finding);
    if (!finding["command"].is_null()) text += "  run: " + text::printable(finding["command"].str()) + "\n";
  }
  return report["healthy"].truth() ? text + "No fault was found.\n" : text;
}

std::string print_rollout(const Value& report) {
  Strings names;
  for (const auto& member : report["members"].items()) names.push_back(member["name"].str());
  return "Every member has the stored config and trust: " + text::join(names, ", ") + ".\n";
}

std::string print_members(const Value& report) {
  std::vector<Strings> rows{{"NAME", "ID", "ROLE", "PEER URLS", "CLIENT URLS"}};
  for (const auto& member : report["members"].items()) {
    rows.push_back({member["started"].truth() ? member["name"].str() : "(unstarted)", member["id"].str(),
                    member["role"].str(), joined(member["peerURLs"]), joined(member["clientURLs"])});
  }
  return table(rows);
}

std::string print_changes(const Value& report) {
  std::string text;
  for (const auto& change : report["changes"].items()) {
    const auto& kind = change["kind"].str();
    const auto name =
        (kind == "flag" ? "--" : "") + change["name"].str() + (kind == "flag" || kind == "variable" ? "=" : " ");
    const auto origin = change["source"].str().empty() ? "" : "  (" + place_of(change) + ")";
    if (kind == "pod" || kind == "unit") text += "~ the " + kind + "'s " + change["name"].str() + "\n";
    if (!change["old"].is_null()) text += fmt::format("- {}{}\n", name, change["old"].str());
    if (!change["new"].is_null()) text += fmt::format("+ {}{}{}\n", name, change["new"].str(), origin);
  }
  if (!text.empty() || report["restart"].truth()) return text;
  return report["certificatesChange"].truth() ? "Only certificates change.\n" : "No change.\n";
}

std::string print_validation(const Value& /*report*/) { return "The config is valid.\n"; }

std::string print_explanation(const Value& report) {
  auto text = fmt::format("name     {}\naddress  {}  ({})\n{:<8} {}  ({})\n\n", report["name"].str(),
                          report["address"]["value"].str(), place_of(report["address"]),
                          report["image"]["value"].str().starts_with('/') ? "binary" : "image",
                          report["image"]["value"].str(), place_of(report["image"]));
  for (const auto& flag : report["flags"].items()) {
    text +=
        fmt::format("{}={}  ({})\n", flag["variable"].is_null() ? "--" + flag["name"].str() : flag["variable"].str(),
                    flag["value"].str(), place_of(flag));
    for (const auto& loser : flag["displaced"].items())
      text += fmt::format("    displaces {}  ({})\n", flag_in(loser), place_of(loser));
    for (const auto& note : flag["notes"].strings()) {
      if (!text::has(note, " displaces ")) text += "    " + note + "\n";
    }
  }
  for (const auto& flag : report["dropped"].items())
    text += fmt::format("dropped {}  ({}): {}\n", flag_in(flag), place_of(flag), flag["reason"].str());
  return text;
}

std::string print_upload(const Value& report) { return doc::to_yaml(report["config"]); }

std::string print_exports(const Value& report) {
  std::string text;
  for (const auto& variable : report["variables"].entries())
    text += fmt::format("export {}={}\n", variable.key, text::shell_word(variable.value.str()));
  for (const auto& name : report["unset"].strings()) text += "unset " + name + "\n";
  return text;
}

std::string print_expiry(const Value& report) {
  std::vector<Strings> rows{{"CERTIFICATE", "EXPIRES", "LEFT", "STATUS"}};
  for (const auto& item : report["certificates"].items()) {
    const auto hours = item["secondsLeft"].number() / 3600;
    const bool has_time = item["status"].str() == "ok" || item["status"].str() == "expiring";
    rows.push_back({item["name"].str(), item["expires"].str(),
                    !has_time    ? ""
                    : hours < 48 ? fmt::format("{}h", hours)
                                 : fmt::format("{}d", hours / 24),
                    item["status"].str()});
  }
  return table(rows);
}

std::string print_renewal(const Value& report) {
  return report["due"].truth() ? print_expiry(report) : "No certificate is due.\n";
}

std::string print_issued(const Value& report) {
  if (!report["written"].truth() && !report["kept"].truth()) return "";
  return fmt::format("{} {} the certificate of {}, with the serial {}; it ends on {}.\n", report["dir"].str(),
                     report["kept"].truth() ? "already holds" : "now holds", report["name"].str(),
                     report["serial"].str(), report["expires"].str());
}

std::string print_certificates(const Value& report) {
  std::vector<Strings> rows{{"NAME", "KIND", "ROLE", "SERIAL", "ENDS", "STATUS"}};
  for (const auto& each : report["certificates"].items()) {
    rows.push_back({each["name"].str(), each["kind"].str(), each["role"].str(), each["serial"].str(),
                    each["expires"].str(), each["status"].str() + (each["inUse"].truth() ? ", in use" : "")});
  }
  return rows.size() > 1 ? table(rows) : "No certificate is on record.\n";
}

std::string print_rotation(const Value& report) {
  if (report["stage"].str() == "none") return "No rotation of the CA has been started.\n";
  std::vector<Strings> facts{{"stage", report["stage"].str() + (report["byPin"].truth() ? ", by pin" : "")}};
  for (const std::string age : {"old", "new"})
    facts.push_back({age + " CA", report[age + "CA"]["subject"].str() + " " + report[age + "CA"]["pin"].str()});
  std::vector<Strings> rows{{"NAME", "TRUST", "CA KEYS"}};
  for (const auto& member : report["members"].items()) {
    Strings keys;
    if (member["hasNewKey"].truth()) keys.emplace_back("new");
    if (member["hasOldKey"].truth()) keys.emplace_back("old");
    if (member["oldKeySetAside"].truth()) keys.emplace_back("old, set aside");
    rows.push_back({member["name"].str(), member["trust"].str(), text::join(keys, "; ")});
  }

  std::string notes;
  Strings cut_off;
  for (const auto& each : report["cutOff"].items())
    add_once(cut_off, (each["kind"].str() == "invite" ? "an invite for " : "") + each["name"].str());
  if (!cut_off.empty()) notes += "Cut off with the CA that is dropped: " + text::join(cut_off, ", ") + "\n";
  if (const auto outside = report["outsideAPIServers"].strings(); !outside.empty())
    notes +=
        "API servers on other hosts, which are yours to give the new CA and restart: " + text::join(outside, ", ") +
        "\n";
  if (!report["next"].str().empty()) notes += "Next: " + report["next"].str() + "\n";
  return table(facts) + "\n" + table(rows) + (notes.empty() ? "" : "\n" + notes);
}

std::string print_saved(const Value& report) {
  const auto file = report["file"].str() == "-" ? "to standard output" : report["file"].str();
  if (report["bytes"].is_null()) return "Would save " + file + "\n";
  return fmt::format("Saved {} ({}) from {}; its checksum matches.\n", file, size_in(report["bytes"]),
                     report["endpoint"].str());
}

std::string print_snapshots(const Value& report) {
  std::vector<Strings> rows{{"NAME", "AGE", "SIZE", "HISTORY"}};
  for (const auto& history : report["histories"].strings()) {
    for (const auto& each : report["snapshots"].items()) {
      if (each["history"].str() == history)
        rows.push_back({each["name"].str(), age_in(each["ageSeconds"]), size_in(each["bytes"]), history});
    }
  }
  return rows.size() > 1 ? table(rows) : report["store"].str() + " holds no snapshot.\n";
}

std::string print_verified(const Value& report) {
  return print_snapshot(report) + fmt::format("\nIt restores: etcd {} has served all of its keys, {} in all.\n",
                                              report["servedBy"].str(), size_in(report["bytesRead"]));
}

std::string print_snapshot(const Value& report) {
  Strings names;
  for (const auto& member : report["members"].items())
    names.push_back(member["name"].str().empty() ? joined(member["peerURLs"]) : member["name"].str());
  return table({{"file", report["file"].str()},
                {"size", size_in(report["bytes"])},
                {"sha256", report["sha256"].str()},
                {"checksum", report["hasChecksum"].truth() ? "matches" : "none"},
                {"revision", report["revision"].str()},
                {"keys", report["keys"].str()},
                {"etcd", report["clusterVersion"].str()},
                {"members", text::join(names, ", ")}});
}

std::string print_refounded(const Value& report) {
  if (is_definition(report)) return print_definition(report);
  return fmt::format(
      "This node is the one member of cluster {}, at revision {}.\nGrow it again with `etcdboot invite` and `etcdboot "
      "join`.\n",
      report["clusterId"].str(), report["revision"].str());
}

std::string print_defrag(const Value& report) {
  std::vector<Strings> rows{{"NAME", "BEFORE", "AFTER", "FREED"}};
  for (const auto& member : report["members"].items())
    rows.push_back({member["name"].str(), size_in(member["bytesBefore"]), size_in(member["bytesAfter"]),
                    size_in(member["bytesFreed"])});
  return table(rows);
}

}  // namespace etcdboot::cmd
