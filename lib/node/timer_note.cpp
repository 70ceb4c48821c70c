#include "lib/node/timer_note.hpp"

#include "lib/node/own_file.hpp"

namespace etcdboot::node {
namespace {

constexpr const char* timer_note_file = "/var/lib/etcdboot/timer.json";

}  // namespace

TimerNote load_timer_note(const host::Files& files) {
  try {
    const auto json = read_own_file(files, timer_note_file).value_or(doc::Value());
    TimerNote note{json["off"].truth(), json["reset"].truth()};
    note.options.applies = json["apply"].truth();
    if (const auto seconds = json["everySeconds"].number(); seconds != 0)
      note.options.pause = from_seconds(static_cast<std::int64_t>(seconds));
    note.options.metrics_file = json["metricsFile"].str();
    note.options.timeout = json["timeout"].str();
    return note;
  } catch (const DamagedFile&) {
    return {};
  }
}

void save_timer_note(const host::Files& files, const TimerNote& note) {
  if (note == TimerNote()) return files.remove(timer_note_file);
  write_own_file(files, timer_note_file,
                 doc::Value::map({{"off", note.is_off},
                                  {"reset", note.is_reset},
                                  {"apply", note.options.applies},
                                  {"everySeconds", note.options.pause / 1s},
                                  {"metricsFile", note.options.metrics_file},
                                  {"timeout", note.options.timeout}}));
}

}  // namespace etcdboot::node
