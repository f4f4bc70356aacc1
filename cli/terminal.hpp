// Printing for people. Nothing that comes from a file can send the terminal a command.
#pragma once

#include "table.hpp"

#include <string_view>

namespace sennit::cli {

/// To standard output.
void print_line(std::string_view line);
void print_lines(std::string_view lines);
/// Ends with a blank line. A table without rows prints nothing, and one without headings no
/// line for them.
void print_table(const Table& table);

/// An error or a notice, to standard error.
void print_message(std::string_view message);

} // namespace sennit::cli
