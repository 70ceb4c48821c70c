#pragma once

#include "lib/render/render.hpp"
#include "phases/views/snapshot.hpp"

/// The throw-away member on which `snapshot verify` tries a snapshot.
namespace etcdboot::phases {

struct VerifySetup {
  /// A binary of this host's, or an image.
  std::string program;
  /// The real path of an empty folder, for the member's data and certificates.
  std::string folder;
  std::uint16_t client_port = 0;
  std::uint16_t peer_port = 0;
};

/// A cluster of one on loopback. Every user of the host can reach that, so it takes only clients from a CA of its own.
render::Plan render_verifier(const VerifySetup& setup, const SnapshotView& snapshot, const host::Facts& facts);

}  // namespace etcdboot::phases
