#include "lib/node/journal.hpp"

#include "lib/doc/json.hpp"
#include "tests/fuzz/memory_disk.hpp"
#include "tests/fuzz/target.hpp"

// A journal that opens must keep its command, stage and member, and must not change from one save to the next.
void fuzz_one(std::string_view input) {
  using namespace etcdboot;
  test::MemoryDisk disk;
  auto& file = disk.contents["/var/lib/etcdboot/journal.json"] = input;
  const auto saved_again = [&] {
    const auto journal = node::load_journal(disk.files);
    if (!journal) std::abort();
    node::save_journal(disk.files, *journal);
    return file;
  };
  const auto first = saved_again();
  must(succeeds([&] { must(saved_again() == first); }));

  const auto given = doc::parse_json(input).value_or(doc::Value());
  const auto saved = doc::parse_json(first).value_or(doc::Value());
  for (const auto* key : {"command", "stage"}) must(saved[key].str() == given[key].str());
  if (contains(Strings{"join", "apply", "reset"}, given["command"].str()) && !given["memberId"].is_null())
    must(text::parse_unsigned(saved["memberId"].str(), 16) == text::parse_unsigned(given["memberId"].str(), 16));
  // The stamp becomes part of file names.
  must(!text::has(saved["stamp"].str(), "/") && text::is_printable(saved["stamp"].str()));
}
