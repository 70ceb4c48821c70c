#include "phases/keys/undelete.hpp"

#include <fmt/core.h>

#include "lib/etcd/live.hpp"
#include "phases/keys/past.hpp"

namespace etcdboot::phases {
namespace {

KeyStates read_present(ReadingMember& member, const etcd::KeyPatterns& keys, const KeyStates& past) {
  return despite_a_compaction([&] {
    KeyStates present;
    etcd::scan_keys(member.client, keys, member.client.get("health").read_at, [&](const etcd::Change& put) {
      if (past.contains(put.key())) present.emplace(put.key(), state_of(put));
    });
    return present;
  });
}

/// Sends puts in transactions that are well below etcd's default limits, of 128 operations and 1.5 MB.
class KeyWriter {
 public:
  KeyWriter(Executor& executor, KeyCounts& counts) : executor_(executor), counts_(counts) {}

  void add(etcd::GuardedPut put) {
    const auto size = 2 * put.key.size() + put.value.size();
    if (waiting_.size() == 100 || bytes_ + size > 512U << 10U) flush();
    bytes_ += size;
    waiting_.push_back(std::move(put));
  }

  void flush() {
    auto& client = executor_.observer.client();
    // The limits may be lower, or one key may have been written meanwhile.
    if (waiting_.size() < 2 || !etcd::confirms([&] { return client.put_if(waiting_); })) {
      for (const auto& put : waiting_) send_alone(client, put);
    }
    waiting_.clear();
    bytes_ = 0;
  }

 private:
  void send_alone(etcd::Client& client, const etcd::GuardedPut& put) {
    const bool has_value = etcd::retrying(client, executor_.timeout(), [&] {
      if (client.put_if({put})) return true;
      // A try that was not answered may have put it.
      const auto found = client.get(put.key);
      return found.revision != 0 && found.value == put.value;
    });
    if (has_value) return;
    --(put.revision == 0 ? counts_.restored : counts_.overwritten);
    ++counts_.changed;
    executor_.world.events.warn(text::quote(put.key) + " has changed meanwhile, and stays as it is");
  }

  Executor& executor_;
  KeyCounts& counts_;
  std::vector<etcd::GuardedPut> waiting_;
  std::size_t bytes_ = 0;
};

}  // namespace

KeyRestoreReport restore_keys(const World& world, const KeysRequest& request, bool overwrites) {
  const auto user = layers::read_user_config(world.files, request.config);
  user.diagnostics.raise();
  Executor executor(world, request.controls.with(user), {"keys restore", Intent::Reach::cluster, OnUnfinished::leave},
                    request.snapshot.target);
  executor.require_live();
  auto member = connect_for_keys(executor);
  const PastKeys past(executor, request, user, member);
  world.events.step("read " + past.moment().str() + ", from " + past.origin());
  try {
    const auto present = read_present(member, etcd::KeyPatterns(request.patterns), past.states());
    auto plan = plan_key_restore(past.states(), present, past.moment(), overwrites);
    if (!plan.puts.empty()) plan.question = text::trim(past.question() + " " + plan.question);
    for (const auto& line : plan.lines) world.events.step(line);
    KeyRestoreReport report{past.moment(), past.origin(), plan.counts};
    executor.run(plan, [&](OnlyStep /*step*/) {
      KeyWriter writer(executor, report.counts);
      for (const auto& put : plan.puts) writer.add({put.key, put.revision, past.value_of(put.key)});
      writer.flush();
    });
    if (past.saved().empty()) return report;
    // A run with --overwrite may follow.
    if (report.counts.changed == 0) executor.housekeeping([&] { world.files.remove(past.saved()); });
    if (report.counts.changed != 0) world.events.note("the old values stay in " + past.saved());
    return report;
  } catch (const Error& error) {
    if (past.saved().empty()) throw;
    throw error.followed_by("the old values stay in " + past.saved(),
                            fmt::format("the same prefixes with --at {} take them from there", past.moment().revision));
  }
}

}  // namespace etcdboot::phases
