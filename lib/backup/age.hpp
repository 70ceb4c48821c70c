#pragma once

#include "lib/backup/store.hpp"

/// Encryption, by the program `age`. Paths are real.
namespace etcdboot::backup {

/// Whether a file starts as age's do.
bool is_encrypted(const host::Files& files, const std::string& path);

/// Throws unless age is on PATH.
void require_age(host::System& system);

/// The file's content, encrypted or decrypted as it is read. `subject` names it in messages.
Source encrypted(host::System& system, const std::string& path, const Strings& recipients, Duration stall);
Source decrypted(host::System& system, const std::string& path, const std::string& identity_file,
                 const std::string& subject, Duration stall);

}  // namespace etcdboot::backup
