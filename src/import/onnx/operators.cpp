// Merges the families of operators into one table.
#include "import/onnx/operators.hpp"

namespace sennit::import::onnx {

const OperatorTable& operators() {
  static const OperatorTable table = [] {
    OperatorTable all;
    for (const auto family :
         {constant_operators, element_operators, linear_operators, normalization_operators,
          quantize_operators, reduction_operators, reshape_operators, resize_operators,
          slice_operators, window_operators}) {
      all.merge(family());
    }
    return all;
  }();
  return table;
}

} // namespace sennit::import::onnx
