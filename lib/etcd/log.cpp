#include "lib/etcd/log.hpp"

#include "lib/doc/json.hpp"

namespace etcdboot::etcd {
namespace {

constexpr const char* removed_mark = "permanently removed";

// The kubelet's lines start with a time, a stream and a tag.
Strings log_messages(std::string_view log) {
  Strings messages;
  for (const auto& line : text::split(log, '\n')) {
    auto message = line;
    for (const auto* stream : {" stderr F ", " stdout F "}) {
      if (const auto parts = text::cut(line, stream); parts.found) message = parts.after;
    }
    if (!text::trim(message).empty()) messages.push_back(std::move(message));
  }
  return messages;
}

std::string readable(const std::string& message) {
  const auto json = doc::parse_json(message).value_or(doc::Value());
  const auto& error = json["error"].str();
  const auto text = json["msg"].str().empty() ? message : json["msg"].str() + (error.empty() ? "" : ": " + error);
  return text::trim(text.substr(0, 600));
}

}  // namespace

std::string fatal_line(std::string_view log) {
  static const Strings marks{R"("level":"fatal")",
                             R"("level":"panic")",
                             "\tfatal\t",
                             "\tpanic\t",
                             " C | ",
                             "panic: ",
                             "flag provided but not defined",
                             "invalid value ",
                             "failed to verify flags",
                             "error verifying flags",
                             removed_mark};
  for (const auto& message : log_messages(log)) {
    // Go's own runtime says this, or names a signal, ahead of the stacks of all threads.
    const bool is_crash =
        message.starts_with("fatal error: ") || (message.starts_with("SIG") && text::has(message, ": "));
    if (is_crash || first_where(marks, [&](const std::string& mark) { return text::has(message, mark); }) != nullptr)
      return readable(message);
  }
  return "";
}

bool says_wal_damaged(const std::string& line) {
  static const Strings marks{"walpb: ", " wal: ", "failed to read WAL", "read wal error"};
  return first_where(marks, [&](const std::string& mark) { return text::has(line, mark); }) != nullptr;
}

ExitCause exit_cause_in(const std::string& line) {
  static const std::vector<std::pair<ExitCause, Strings>> marks{
      {ExitCause::disk_space, {"no space left on device", "disk quota exceeded"}},
      {ExitCause::port, {"address already in use"}},
      {ExitCause::address, {"cannot assign requested address"}},
      {ExitCause::file,
       {"permission denied", "read-only file system", "tls: ", "x509: ", ".crt: no such", ".key: no such"}},
      {ExitCause::flag, {"flag provided but not defined", "invalid value ", "verify flags", "verifying flags"}},
      {ExitCause::downgrade, {"not allowed to join when downgrade is enabled"}},
      {ExitCause::version,
       {"invalid downgrade", "cannot be downgraded", "unsupported storage version", ".0\" is not supported"}},
      {ExitCause::other_data, {"found data inconsistency with peers"}},
      {ExitCause::lost_data,
       {"has already been bootstrapped", "is out of range [lastIndex", "cannot fetch cluster info"}},
      {ExitCause::database,
       {"invalid database", "failed to open database", "freepages: ", "invalid page type", "checksum error",
        "assertion failed: Page", "failed to recover v3 backend", "failed to find database snapshot"}},
  };
  if (says_removed(line)) return ExitCause::removal;
  for (const auto& [blame, phrases] : marks) {
    if (first_where(phrases, [&](const std::string& phrase) { return text::has(line, phrase); }) != nullptr)
      return blame;
  }
  return says_wal_damaged(line) ? ExitCause::wal : ExitCause::unknown;
}

bool says_no_voter(const std::string& line) { return text::has(line, "removed all voters"); }

bool says_removed(const std::string& line) { return text::has(line, removed_mark); }

std::string last_line(std::string_view log) {
  const auto messages = log_messages(log);
  return messages.empty() ? "" : readable(messages.back());
}

std::string exit_message(std::string_view log) {
  const auto fatal = fatal_line(log);
  return fatal.empty() ? last_line(log) : fatal;
}

}  // namespace etcdboot::etcd
