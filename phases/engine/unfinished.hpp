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
  settle_or_refuse,     ///< It finishes or undoes the work, and refuses if it cannot.
  try_then_continue,    ///< It tries briefly and then goes on, since the work may be waiting for this very command.
  try_even_if_damaged,  ///< Likewise, and it also goes on if the journal cannot be read.
  leave,                ///< It leaves the work as it is, since settling it may restart etcd.
  discard,              ///< It ends the member, so the work no longer matters.
};

/// The command that finds the work.
struct Intent {
  enum class Reach {
    nothing,  ///< It only prints.
    checks,   ///< It only checks, and needs root for that.
    files,    ///< It only writes files, and needs no root.
    cluster,  ///< It changes the cluster, from any host.
    node,
  };

  /// How it takes turns with an `up` that waits on this node.
  enum class Turn {
    first,      ///< It has `up` give way, if it changes the node.
    no_hurry,   ///< It runs again by itself, and so disturbs nobody.
    gives_way,  ///< It is that `up`.
  };

  std::string command;
  Reach reach = Reach::node;
  OnUnfinished on_unfinished = OnUnfinished::settle_or_refuse;
  /// A digest that tells a rerun from another command of the same name.
  std::string inputs = {};
  /// Members that it knows of, besides those in the journal.
  net::Urls endpoints = {};
  Turn turn = Turn::first;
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
