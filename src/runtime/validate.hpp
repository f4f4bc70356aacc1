// Checks what a caller gives against what the model declares.
#pragma once

#include <sennit/reports.hpp>

#include <span>

namespace sennit::runtime {

/// Lists all unsupported operators at once.
void require_supported(const ModelInfo& info);
void validate_constants(const ModelInfo& info, const std::map<std::uint32_t, Tensor>& constants);
void validate_input_count(const ModelInfo& info, std::size_t given);
void validate_inputs(const ModelInfo& info, const std::vector<TensorType>& inputs);

/// For a run: the tensors have the plan's types, and no output overlaps another tensor. It
/// allocates nothing unless it fails.
void validate_buffers(const ModelInfo& info, std::span<const TensorType> input_types,
                      std::span<const TensorType> output_types, std::span<const Tensor> inputs,
                      std::span<const Tensor> outputs);
/// The part of that which concerns the outputs.
void validate_outputs(const ModelInfo& info, std::span<const TensorType> types,
                      std::span<const Tensor> inputs, std::span<const Tensor> outputs);

void require_one_of(std::string_view what, const std::string& name,
                    const std::vector<std::string>& known);

} // namespace sennit::runtime
