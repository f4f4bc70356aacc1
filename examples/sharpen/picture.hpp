// A picture for the demo to work on, made from a formula so that nothing needs downloading.
#pragma once

#include <sennit/tensor.hpp>

namespace sharpen {

/// A braid of three ropes, slightly out of focus: f32[1 x rows x columns x 3], from 0 to 1.
sennit::Tensor paint_soft_picture(std::int64_t rows, std::int64_t columns);

} // namespace sharpen
