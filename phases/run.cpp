#include "phases/run.hpp"

#include <fmt/core.h>

#include "lib/text/path.hpp"

namespace etcdboot::phases {

Run::Run(Options given, Console& console, std::string command)
    : options(std::move(given)),
      files(options.rootfs),
      phase(command),
      console_(console),
      command_(std::move(command)) {
  if (options.timeout.empty()) return;
  timeout = text::parse_duration(options.timeout).value_or(0s);
  if (timeout <= 0s || timeout > 24h * 365) {
    throw Error(Exit::invalid, "--timeout " + text::quote(options.timeout) + " is not a positive duration",
                "write it as 90s or 5m");
  }
}

const host::Facts& Run::facts() {
  if (!facts_) {
    facts_ = host::inspect();
    if (files.is_rooted()) facts_->mount_points.clear();
  }
  return *facts_;
}

void Run::settle(const Diagnostics& diagnostics) const {
  for (const auto& notice : diagnostics.notices) console_.notice(notice);
  diagnostics.raise();
}

void Run::ask(const std::string& question) const {
  if (options.force || console_.confirm(question)) return;
  throw Error(Exit::preflight, "not confirmed, so nothing was changed", "answer yes, or pass --force");
}

bool Run::ignores(const std::string& check) const {
  const auto names = text::list_items(text::lower(text::join(options.ignored_checks, ",")));
  // `all` is for the host's quirks. It does not let a misspelt flag through to etcd.
  return contains(names, text::lower(check)) || (contains(names, "all") && check != "UnknownFlag");
}

void Run::await(const std::function<std::optional<Pending>()>& poll) const {
  Deadline deadline(timeout);
  Deadline next_word(0s);
  std::map<int, std::uint64_t> furthest;
  std::string shown;
  for (Deadline steady(0s); const auto pending = poll(); pause_for(25ms)) {
    const auto [best, is_new] = furthest.try_emplace(pending->step, pending->amount);
    if (is_new || pending->amount > best->second) deadline = Deadline(timeout);
    best->second = std::max(best->second, pending->amount);
    if (deadline.has_passed()) {
      throw Error(fmt::format("timed out after {} of waiting for {}{}{}", text::format_duration(timeout), pending->what,
                              pending->detail.empty() ? "" : ": ", pending->detail),
                  pending->fix);
    }
    if ((pending->what != shown && steady.has_passed()) || next_word.has_passed()) {
      const bool repeats = pending->what == shown && !pending->detail.empty();
      say("waiting for " + pending->what + (repeats ? ": " + pending->detail : ""));
      shown = pending->what;
      steady = Deadline(500ms);
      next_word = Deadline(15s);
    }
  }
}

std::string Run::input_path(const std::string& typed) const {
  return typed != "-" && files.exists(typed) ? files.real(typed) : typed;
}

std::string Run::output_path(const std::string& typed) const {
  if (typed.empty() || typed == "-")
    throw Error(Exit::invalid, "the output is a secret, and goes only to a file", "name a file");
  return typed.starts_with('/') && files.is_folder(path::parent(typed)) ? files.real(typed) : typed;
}

std::optional<node::Journal> Run::begin_changes() {
  if (!host::is_root() && !files.is_rooted() && !ignores("IsPrivilegedUser")) {
    throw Error(Exit::preflight,
                "[IsPrivilegedUser] `etcdboot " + command_ + "` changes this host, and the user is not root",
                "run it as root; --dry-run needs no root");
  }
  catch_signals();
  if (!files.exists(node::state_dir)) {
    began_without_state_ = true;
    return std::nullopt;
  }
  node_id();
  return node::load_journal(files);
}

const std::string& Run::node_id() {
  if (guard_) return guard_->node_id();
  const auto& guard = guard_.emplace(files);
  if (began_without_state_ && (node::load_journal(files) || node::load_state(files).member_id != 0)) {
    throw Error(Exit::preflight, "another etcdboot command has just changed this node", "run this one again");
  }
  return guard.node_id();
}

void refuse_other_work(const std::optional<node::Journal>& journal, const std::string& command) {
  if (!journal || journal->command == command) return;
  throw Error(Exit::preflight, "`etcdboot " + journal->command + "` did not finish on this node",
              "run it again first: it finishes or undoes its work");
}

}  // namespace etcdboot::phases
