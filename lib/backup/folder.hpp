#pragma once

#include "lib/backup/store.hpp"

namespace etcdboot::backup {

/// The folder is made with the first snapshot.
std::unique_ptr<Store> open_folder(const std::string& folder, const host::Files& files, host::System& system);

}  // namespace etcdboot::backup
