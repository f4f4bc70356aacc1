#include "terminal.hpp"

#include "format.hpp"

#include <algorithm>
#include <iostream>

namespace sennit::cli {
namespace {

using Row = std::vector<std::string>;

/// A longer cell pushes the rest of its own row aside, rather than widening every row.
constexpr size_t widest_column = 60;

std::string printable_lines(std::string_view lines, std::string_view indent) {
  std::string shown;
  while (!lines.empty()) {
    const size_t length = std::min(lines.find('\n'), lines.size());
    shown += shown.empty() ? "" : indent;
    shown += printable(lines.substr(0, length)) + '\n';
    lines.remove_prefix(std::min(length + 1, lines.size()));
  }
  return shown;
}

std::vector<Row> printable_rows(const Table& table) {
  std::vector<Row> rows;
  if (!table.columns.back().heading.empty()) {
    Row& headings = rows.emplace_back();
    for (const Column& column : table.columns) {
      headings.push_back(column.heading);
    }
  }
  for (const Row& row : table.rows) {
    std::ranges::transform(row, std::back_inserter(rows.emplace_back()), printable);
  }
  return rows;
}

} // namespace

void print_line(std::string_view line) {
  std::cout << printable(line) << '\n';
}

void print_lines(std::string_view lines) {
  // Assembly is laid out with tabs.
  std::string spaced(lines);
  std::ranges::replace(spaced, '\t', ' ');
  std::cout << printable_lines(spaced, "");
}

void print_table(const Table& table) {
  if (table.rows.empty()) {
    return;
  }
  const std::vector<Row> rows = printable_rows(table);
  std::vector<size_t> widths(table.columns.size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::clamp(character_count(row[i]), widths[i], widest_column);
    }
  }
  print_line(table.title);
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - std::min(widths[i], character_count(row[i])), ' ');
      line += "  " + (table.columns[i].numeric ? padding + row[i] : row[i] + padding);
    }
    std::cout << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
  }
  std::cout << '\n';
}

void print_message(std::string_view message) {
  // The indent keeps a name with a line break in it from passing for a message of its own.
  std::cerr << "sennit: " << printable_lines(message, "  ");
}

} // namespace sennit::cli
