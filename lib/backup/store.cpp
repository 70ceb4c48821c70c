#include "lib/backup/store.hpp"

#include "lib/backup/folder.hpp"
#include "lib/backup/s3.hpp"

namespace etcdboot::backup {

Source source_of_file(const host::Files& files, const std::string& path) {
  return [file = std::shared_ptr(files.open(path)), offset = std::uint64_t{0}](std::size_t size) mutable {
    auto bytes = file->read(offset, std::min<std::uint64_t>(size, file->size() - offset));
    offset += bytes.size();
    return bytes;
  };
}

Source source_of_bytes(std::string bytes) {
  return [rest = std::move(bytes)](std::size_t size) mutable {
    auto start = rest.substr(0, size);
    rest.erase(0, size);
    return start;
  };
}

void copy_all(const Source& source, const Sink& sink) {
  for (std::string bytes; !(bytes = source(piece_size)).empty();) sink(bytes);
}

Listing Store::list_around(const std::string& name) {
  const auto segment = Segment::parse(name);
  return segment ? list_segments({segment->history, segment->time, segment->time + 1}) : list();
}

std::unique_ptr<Store> open_store(const Settings& settings, const host::Files& files, host::System& system,
                                  const net::Network& network, Patience patience) {
  return settings.is_folder() ? open_folder(settings.to, files, system)
                              : open_bucket(settings, files, system, network, patience);
}

}  // namespace etcdboot::backup
