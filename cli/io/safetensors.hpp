// Reading safetensors files: a JSON header, then the tensors' bare elements.
#pragma once

#include "io/bytes.hpp"

#include <sennit/tensor.hpp>

#include <map>
#include <string>

namespace sennit::io {

using NamedTensors = std::map<std::string, Tensor>;

/// The format has no signature: this looks for a plausible length followed by an opening brace.
bool is_safetensors(Bytes bytes);

NamedTensors parse_safetensors(Bytes bytes);

} // namespace sennit::io
