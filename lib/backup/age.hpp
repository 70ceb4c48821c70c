#pragma once

#include "lib/backup/store.hpp"

/// Encrypts and decrypts by running the program `age`. Paths are not taken below `--rootfs`.
namespace etcdboot::backup {

/// Whether the file starts with age's header.
bool is_encrypted(const host::Files& files, const std::string& path);

/// Throws unless age is on PATH.
void require_age(host::System& system);

/// The file's content, encrypted or decrypted as it is read. `subject` names it in messages.
Source encrypted(host::System& system, const std::string& path, const Strings& recipients, Duration stall);
Source decrypted(host::System& system, const std::string& path, const std::string& identity_file,
                 const std::string& subject, Duration stall);

}  // namespace etcdboot::backup
