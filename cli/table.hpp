// Tables, which the terminal and the page each draw in their own way.
#pragma once

#include <string>
#include <vector>

namespace sennit::cli {

struct Column {
  std::string heading;
  /// Numbers line up on the right.
  bool numeric = false;
};

struct Table {
  std::string title;
  std::vector<Column> columns;
  /// Raw text: whoever draws a cell escapes it.
  std::vector<std::vector<std::string>> rows;
};

} // namespace sennit::cli
