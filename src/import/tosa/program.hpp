// A TOSA graph as plain data, whichever container it came from.
#pragma once

#include "graph/graph.hpp"

#include <sennit/reports.hpp>

namespace sennit::import::tosa {

/// The position of a value in its program.
using ValueId = uint32_t;

/// The types of TOSA that are no element type, and so are held in a wider one, sign-extended.
enum class Narrow {
  none,
  i4,    ///< In i8.
  i48,   ///< In i64.
  shape, ///< A list of i64. SPIR-V has no such type, and gives shapes as plain lists of i32.
};

struct Value {
  /// Integers are signed: TOSA's operators say where they mean otherwise.
  TensorInfo declared;
  /// The elements, if the container holds them.
  std::optional<graph::Constant> literal;
  /// The id under which the caller gives the elements, if it is a graph constant.
  std::optional<uint32_t> constant_id;
  Narrow narrow = Narrow::none;
};

struct Operation {
  /// As the specification spells it, such as "CONV2D".
  std::string op;
  std::string name;
  /// The attributes and then the inputs, each in the specification's order. Attributes are
  /// literals, in which an enumerator is the number that SPIR-V gives it, or 0 if it has none.
  /// The operators that only name a constant do not occur.
  std::vector<ValueId> operands;
  std::vector<ValueId> results;
};

/// One value may be several outputs, or an input as well, so each output has its own declaration.
struct Output {
  TensorInfo declared;
  ValueId value = 0;
};

/// Clients of SPIR-V bend some rules that the writers of FlatBuffers keep.
enum class Container { flatbuffer, spirv };

struct Program {
  Container container = Container::spirv;
  std::vector<Value> values;
  /// Each comes after those whose results it reads.
  std::vector<Operation> operations;
  std::vector<ValueId> inputs;
  std::vector<Output> outputs;
};

} // namespace sennit::import::tosa
