// Reads the tensors and shapes of a `.tosa` file.
#pragma once

#include "import/flat_table.hpp"
#include "import/tosa/program.hpp"
#include "io/onnx_tensor.hpp"

namespace sennit::import::tosa {

/// A value as the file declares it, with the bytes that hold its elements if it is a constant.
struct StoredValue {
  Value value;
  io::Bytes data;
};

/// `file` is where a constant that is too large for the FlatBuffer lies.
StoredValue read_flat_tensor(const FlatTable& tensor, io::Bytes file);
StoredValue read_flat_shape(const FlatTable& shape);

/// Elements of the type of `like`, in that shape. In a file, int4 and int48 lie without gaps.
graph::Constant decode_elements(const Value& like, const Shape& shape, const io::SharedBytes& data);

/// What SPIR-V calls a file's type when it is an accumulator's, and 0 if it cannot be one.
int32_t accumulator_number(uint32_t type_code);

} // namespace sennit::import::tosa
