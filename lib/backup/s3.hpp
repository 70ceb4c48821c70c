#pragma once

#include "lib/backup/store.hpp"

namespace etcdboot::backup {

std::unique_ptr<Store> open_bucket(const Settings& settings, const host::Files& files, host::System& system,
                                   const net::Network& network, Patience patience);

}  // namespace etcdboot::backup
