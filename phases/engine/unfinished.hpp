#pragma once

#include "lib/node/journal.hpp"

/// What becomes of work that a kill or a failure left unfinished.
namespace etcdboot::phases {

/// How far an operation has come, by its journal and by the world as it is now.
enum class Progress {
  undoable,
  /// Past its point of no return.
  committed,
  /// Someone else has changed the node since, so the journal no longer describes it.
  superseded,
};

/// What a command does about unfinished work that it finds.
enum class OnUnfinished {
  settle_or_refuse,     ///< Finish or undo the work, and refuse if that fails.
  try_then_continue,    ///< Try briefly and then go on, since the work may be waiting for this very command.
  try_even_if_damaged,  ///< As `try_then_continue`, and also go on if the journal cannot be read.
  leave,                ///< Leave the work as it is, since settling it may restart etcd.
  discard,              ///< The command ends the member, so the work no longer matters.
};

/// What the executor needs to know about the command that is running.
struct Intent {
  enum class Reach {
    nothing,  ///< The command only checks, or prints.
    files,    ///< The command only writes files.
    cluster,  ///< The command changes the cluster, from any host.
    node,
  };

  /// How the command takes turns with a pass, and with an `up` that waits on this node.
  enum class Turn {
    first,      ///< The command has `up` give way, if it changes the node.
    no_hurry,   ///< The command is a pass, which comes again by itself. It waits for nobody.
    gives_way,  ///< The command is the `up` that waits.
  };

  std::string command;
  Reach reach = Reach::node;
  OnUnfinished on_unfinished = OnUnfinished::settle_or_refuse;
  /// A digest that tells a rerun from another command of the same name.
  std::string inputs = {};
  /// Client URLs of members that the command knows of, besides those in the journal.
  net::Urls endpoints = {};
  Turn turn = Turn::first;
  /// A command that reaches the node needs root whatever this says.
  bool needs_root = false;
};

enum class Settlement {
  finish,
  undo,
  drop,
  /// The command takes the work over, or replaces it with its own.
  hand_over,
};

/// Whether the intent is the very command that began the work.
bool is_rerun(const node::Journal& journal, const Intent& intent);
Settlement decide_settlement(const node::Journal& journal, Progress standing, const Intent& intent);

}  // namespace etcdboot::phases
