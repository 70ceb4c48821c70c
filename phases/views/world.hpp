#pragma once

#include "lib/diag/events.hpp"
#include "lib/host/files.hpp"
#include "lib/host/system.hpp"
#include "lib/layers/user_config.hpp"
#include "lib/net/network.hpp"
#include "lib/net/resolver.hpp"
#include "lib/node/facts.hpp"
#include "lib/node/journal.hpp"
#include "lib/supervisor/api_server_hold.hpp"
#include "lib/supervisor/image_tools.hpp"
#include "lib/supervisor/supervisor.hpp"

namespace etcdboot::phases {

using layers::ConfigSources;
using layers::UserConfig;

class Executor;
class Operation;
struct Ledger;

/// All that is outside a command. Nothing in `phases` reaches the outside in another way.
struct World {
  const host::Files& files;
  host::System& system;
  Clock& clock;
  Cancellation& cancellation;
  net::Resolver& resolver;
  net::Transport& transport;
  supervisor::Supervisor& supervisor;
  supervisor::ApiServerHold& api_server;
  supervisor::ImageTools& image_tools;
  Events& events;
  /// What `files` and `network` let through. Only the executor widens it.
  Permissions& permissions;
  Ledger& ledger;
  /// Builds the operation that a journal records. Each feature has its own operation, and `cmd` knows them all.
  std::unique_ptr<Operation> (*resume)(Executor&, const node::Journal&);
  /// The user of etcd's own authentication, or null.
  net::Login* login = nullptr;

  net::Network network() const { return {transport, clock, permissions, events, login}; }
  const supervisor::Format& format() const { return supervisor.format(); }
  /// A member from one of our own files.
  member::Spec saved_member(const std::string& text) const { return supervisor.parse(text, node::state_dir); }
  /// Runs work that the command can do without. If it fails, `-v` shows the error after `opening`.
  template <class Work>
  void if_possible(const std::string& opening, Work work) const {
    try {
      work();
    } catch (const Error& error) {
      cancellation.check();
      events.detail(opening + error.what());
    }
  }
  host::Facts facts() const { return node::facts_of(files, system); }
};

}  // namespace etcdboot::phases
