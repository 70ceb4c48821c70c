#pragma once

#include "phases/common/local.hpp"
#include "phases/common/pod.hpp"

namespace etcdboot::phases {

/// Takes a member from the journal's old manifest, certificates and peer URLs to its new ones, or back.
class Changeover {
 public:
  /// `client` is for the whole cluster. The journal must be on disk before any of these is called.
  Changeover(Run& run, Pod& pod, etcd::Client& client, node::Journal journal);

  enum class Restart { none, in_place, quickly };
  /// `updates_first` is for a member whose old address still works: its peer URL changes while there is quorum.
  void begin(Restart restart, bool updates_first);
  /// Waits until the new process is healthy and the cluster reaches it, and saves the state.
  /// In a cluster that had no quorum before, it is enough that the process stays up.
  void finish(bool had_quorum);
  /// Undoes all, which needs no etcd but for the peer URL, and throws `cause` with what became of the member.
  [[noreturn]] void roll_back(const Error& cause);

  /// Finishes or undoes the change that a kill cut short.
  void resume();

 private:
  void undo();
  void start_earlier(const manifest::Manifest& earlier);
  void await_peer_url();
  net::Tls own_tls(const manifest::Manifest& manifest) const;

  Run& run_;
  Pod& pod_;
  etcd::Client& client_;
  node::Journal journal_;
  manifest::Manifest old_;
  manifest::Manifest next_;
  bool keeps_new_image_ = false;
};

}  // namespace etcdboot::phases
