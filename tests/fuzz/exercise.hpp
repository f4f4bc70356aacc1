// What is done with each file. The functions throw whatever Sennit throws.
#pragma once

#include "io/bytes.hpp"

namespace sennit::fuzz {

enum class Depth {
  /// As far as the plan, or the first stage's. That is all of the importer, and quick.
  plan,
  /// Through machine code and runs on made-up inputs, which the model must repeat once it is saved.
  run,
};

void exercise_model(io::Bytes file, Depth depth);

/// Opens and describes a saved model. Its machine code could do anything, and is not run.
void exercise_saved(io::Bytes file, Depth depth);

/// Reads tensors or a picture, and converts them as the command line would.
void exercise_data(io::Bytes file, Depth depth);

} // namespace sennit::fuzz
