// Merges the families of operators into one table.
#include "import/onnx/operators.hpp"

namespace sennit::import::onnx {

const std::vector<Family>& families() {
  static const std::vector<Family> all{
      {"Windows", window_operators},
      {"Matrices", linear_operators},
      {"Einstein sums", einsum_operators},
      {"Attention", attention_operators},
      {"Recurrent layers", recurrent_operators},
      {"Normalization", normalization_operators},
      {"Reductions", reduction_operators},
      {"Order and running totals", order_operators},
      {"Losses", loss_operators},
      {"Elements", element_operators},
      {"Activations", activation_operators},
      {"Casts and identities", cast_operators},
      {"Resizing", resize_operators},
      {"Sampling", sampling_operators},
      {"Signals", signal_operators},
      {"Axes", reshape_operators},
      {"Parts", slice_operators},
      {"Indexing", indexing_operators},
      {"Selection", selection_operators},
      {"Constants", constant_operators},
      {"Quantization", quantize_operators},
      {"Packed codes", packing_operators},
      {"Random numbers", random_operators},
      {"Text", text_operators},
      {"Control flow", control_operators},
      {"Sequences", sequence_operators},
      {"Dropped by ONNX", legacy_operators},
      {"com.microsoft", microsoft_operators},
  };
  return all;
}

const OperatorTable& operators() {
  static const OperatorTable table = [] {
    OperatorTable all;
    for (const Family& family : families()) {
      all.merge(family.operators());
    }
    return all;
  }();
  return table;
}

} // namespace sennit::import::onnx
