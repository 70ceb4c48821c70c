#include "cmd/print.hpp"

#include "lib/doc/yaml.hpp"
#include "lib/text/units.hpp"

namespace etcdboot::cmd {
namespace {

bool is_unit(const doc::Value& definition) { return definition["kind"].str() == "Unit"; }

}  // namespace

std::string table(std::vector<Strings> rows) {
  std::vector<std::size_t> widths;
  for (auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = row[i].empty() ? "-" : text::printable(row[i]);
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::string result;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      result += row[i] + (i + 1 < row.size() ? std::string(widths[i] + 2 - row[i].size(), ' ') : "\n");
  }
  return result;
}

doc::Value time_data(std::time_t time) { return time == 0 ? doc::Value() : doc::Value(text::format_time(time)); }

std::time_t age_in_seconds(std::time_t moment, std::time_t now) { return std::max<std::time_t>(now - moment, 0); }

std::string print_age(std::time_t moment, std::time_t now) {
  return text::format_duration(from_seconds(age_in_seconds(moment, now)));
}

std::string print_definition(const doc::Value& definition) {
  return is_unit(definition) ? definition["text"].str() : doc::to_yaml(definition);
}

Output definition_output(doc::Value definition) {
  auto output = yaml_document(std::move(definition));
  if (is_unit(output.data)) output.text = print_definition(output.data);
  return output;
}

}  // namespace etcdboot::cmd
