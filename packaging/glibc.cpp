// The two functions that GCC 12's own libraries call, and that glibc 2.34 lacks.
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <span>

namespace {

struct Search {
  ElfW(Addr) address;
  ElfW(Addr) unwind_table = 0;
};

int search_object(dl_phdr_info* object, std::size_t /*size*/, void* data) {
  auto& search = *static_cast<Search*>(data);
  bool holds_address = false;
  search.unwind_table = 0;
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    const auto start = object->dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_LOAD && search.address - start < segment.p_memsz) holds_address = true;
    if (segment.p_type == PT_GNU_EH_FRAME) search.unwind_table = start;
  }
  return holds_address ? 1 : 0;
}

}  // namespace

// libgcc calls it for each frame that an exception passes, and reads only dlfo_eh_frame.
extern "C" int _dl_find_object(void* address, dl_find_object* result) noexcept {
  Search search{reinterpret_cast<ElfW(Addr)>(address)};
  if (dl_iterate_phdr(search_object, &search) == 0) return -1;
  *result = {};
  result->dlfo_eh_frame = reinterpret_cast<void*>(search.unwind_table);  // NOLINT(performance-no-int-to-ptr)
  return 0;
}

// For std::random_device.
extern "C" std::uint32_t arc4random() noexcept {
  std::uint32_t number = 0;
  if (getentropy(&number, sizeof number) != 0) std::abort();
  return number;
}
