#pragma once

#include <cstdint>
#include <ctime>
#include <string>
#include <vector>

#include "cmd/output.hpp"

/// The layout that the text of several commands shares.
namespace etcdboot::cmd {

/// Aligns the columns, and shows an empty cell as a dash.
std::string table(std::vector<Strings> rows);

/// A moment in the future has the age 0, since the nodes' clocks may differ.
std::time_t age_in_seconds(std::time_t moment, std::time_t now);
std::string print_age(std::time_t moment, std::time_t now);

/// For JSON: null for a time of 0, which is not known.
doc::Value time_data(std::time_t time);

/// The member's pod or unit, as its file would hold it.
std::string print_definition(const doc::Value& definition);
/// The output of a dry run that would install this pod or unit.
Output definition_output(doc::Value definition);

}  // namespace etcdboot::cmd
