// Reads the attributes of an operator in a `.tosa` file.
#pragma once

#include "import/flat_table.hpp"
#include "import/tosa/program.hpp"

namespace sennit::import::tosa {

/// As the literals that open the operation's operands. `table` is absent if the file has none for
/// this operator, and `first_input` is null if it has no inputs.
std::vector<Value> read_flat_attributes(std::string_view op, const std::optional<FlatTable>& table,
                                        const Value* first_input);

} // namespace sennit::import::tosa
