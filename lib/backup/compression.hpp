#pragma once

#include "lib/backup/store.hpp"

/// zstd, as its own program writes and reads it.
namespace etcdboot::backup {

/// `size` is how many bytes `plain` has.
Source compressed(Source plain, std::uint64_t size);
/// Whether a file that begins with these bytes is compressed.
bool is_compressed(std::string_view start);
/// It has no end of its own, so the caller must set one. `subject` names the file in messages.
Source decompressed(Source packed, const std::string& subject);

}  // namespace etcdboot::backup
