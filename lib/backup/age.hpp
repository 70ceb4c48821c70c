#pragma once

#include "lib/backup/store.hpp"

/// Encrypts and decrypts by running the program `age`.
namespace etcdboot::backup {

/// Whether a file that begins with these bytes is age's.
bool is_encrypted(std::string_view start);

/// Throws unless age is on PATH.
void require_age(host::System& system);

/// A file with private keys. It is read once, as it may be a pipe.
struct Identity {
  /// Its real path, or `-`.
  std::string file;
  /// As age can read it.
  std::string content;

  /// Throws an invalid-input Error.
  static Identity read(const host::Files& files, const std::string& typed);
  /// age would ask for the passphrase of one of its own identities at each file. This has it ask once.
  Identity unlocked(host::System& system, Duration stall) const;
};

Source encrypted(host::System& system, Source plain, const Strings& recipients, Duration stall);
/// The content of the file at this real path, decrypted as it is read. `subject` names it in messages.
Source decrypted(host::System& system, const std::string& path, const Identity& identity, const std::string& subject,
                 Duration stall);

}  // namespace etcdboot::backup
