#include "compile/save/stand_ins.hpp"

#include "base/allocation.hpp"
#include "base/element.hpp"
#include "base/error.hpp"

#include <algorithm>
#include <bit>
#include <sys/mman.h>

namespace sennit::pipeline {
namespace {

using runtime::HostOperator;
using runtime::SharedStage;
using runtime::Tensors;

/// Placeholders start this far into their mapping at most, and then the addresses come round again.
constexpr size_t offset_range = size_t{1} << 24;

Tensor filled(const TensorType& type, int64_t value) {
  Tensor tensor(type);
  Scalar::from_integer(type.element, value).store(tensor.data(), 0);
  return tensor;
}

int64_t first_of(const Tensor& tensor) {
  return Scalar::load(tensor.element(), tensor.data(), 0).to_integer();
}

class Transcriber final : public runtime::StandIn {
public:
  Transcript transcript;

  Tensors run(const SharedStage& stage, const Valuation& sizes, const Tensors& inputs) override {
    const std::vector<TensorType> types = stage->output_types(sizes);
    const Tensors& outputs = transcript.emplace_back(types.begin(), types.end());
    workspace_.runner_for(stage, sizes).run(inputs, outputs);
    return outputs;
  }

  Tensors run(const HostOperator& op, const Tensors& operands) override {
    return transcript.emplace_back(op.run(operands));
  }

private:
  runtime::Workspace workspace_;
};

class Retracer final : public runtime::StandIn {
public:
  explicit Retracer(const Transcript& transcript) : transcript_(transcript) {}

  Tensors run(const SharedStage& stage, const Valuation& sizes, const Tensors&) override {
    const Tensors& results = transcript_.at(next_++);
    ensure(runtime::types_of(results) == stage->output_types(sizes),
           "two targets differ in their stages");
    return results;
  }

  Tensors run(const HostOperator&, const Tensors&) override { return transcript_.at(next_++); }

private:
  const Transcript& transcript_;
  size_t next_ = 0;
};

} // namespace

Tensor Placeholders::make(TensorType type) {
  const size_t needed = type.bytes() + offset_range;
  if (mappings_.empty() || mappings_.back().bytes < needed) {
    const size_t bytes = std::bit_ceil(needed);
    void* start =
        mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) {
      fail_resource("out of memory: no addresses are left for a tensor of ", type);
    }
    mappings_.push_back(
        {{static_cast<std::byte*>(start), [bytes](std::byte* first) { munmap(first, bytes); }},
         bytes});
  }
  const size_t offset = made_++ * cache_line_bytes % offset_range;
  return Tensor::borrow(std::move(type), mappings_.back().start.get() + offset);
}

bool Placeholders::contains(const Tensor& tensor) const {
  return std::ranges::any_of(mappings_, [&](const Mapping& mapping) {
    return std::less_equal{}(mapping.start.get(), tensor.data()) &&
           std::less{}(tensor.data(), mapping.start.get() + mapping.bytes);
  });
}

void Guesser::assume(const Tensor& placeholder, const Tensor& value) {
  // Both branches are worth saving, whichever an example takes.
  if (value.element() != ElementType::boolean || value.size() != 1) {
    values_[placeholder.data()] = value;
  }
}

Tensors Guesser::run(const SharedStage& stage, const Valuation& sizes, const Tensors& /*inputs*/) {
  ++steps_;
  Tensors outputs;
  for (const TypeFormula& type : stage->outputs) {
    outputs.push_back(placeholders_.make(sizes(type)));
  }
  return outputs;
}

Tensors Guesser::run(const HostOperator& op, const Tensors& operands) {
  ++steps_;
  const Shape& shape = operands[0].shape();
  const auto indices = [&](Shape extents) {
    return placeholders_.make({ElementType::i64, std::move(extents)});
  };
  const auto items = [&](int64_t count) {
    TensorType type = operands[0].type();
    type.shape[op.axis] = count;
    return placeholders_.make(std::move(type));
  };
  switch (op.kind) {
  case HostOperator::Kind::non_zero:
    return {indices({std::ssize(shape), count_true(operands[0])})};
  case HostOperator::Kind::compress:
    return {items(std::min(count_true(operands[1]), shape[op.axis]))};
  case HostOperator::Kind::unique: {
    const int64_t count = path_.choose(1, shape[op.axis]);
    return {items(count), indices({count}), indices({shape[op.axis]}), indices({count})};
  }
  case HostOperator::Kind::non_max_suppression:
    break;
  }
  return {indices({count_boxes(operands), 3})};
}

int64_t Guesser::count_true(const Tensor& mask) {
  const auto [entry, is_new] = counts_.try_emplace(mask.data());
  entry->second = is_new ? path_.choose(0, mask.size()) : std::min(entry->second, mask.size());
  return entry->second;
}

int64_t Guesser::count_boxes(const Tensors& operands) {
  const Shape& scores = operands[1].shape();
  require(scores.size() == 3, "the scores are ", operands[1].type(), ", expected 3 axes");
  const Tensor& limit = operands[2];
  const int64_t per_class = limit.size() == 0               ? 0
                            : placeholders_.contains(limit) ? scores[2]
                                                            : first_of(limit);
  return path_.choose(0, scores[0] * scores[1] * std::clamp<int64_t>(per_class, 0, scores[2]));
}

void Guesser::reveal(Tensor& tensor, Use use) {
  if (tensor.size() != 0 && placeholders_.contains(tensor)) {
    Tensor& value = values_[tensor.data()];
    if (value.type() != tensor.type()) {
      value = guess(tensor.type(), use);
    }
    tensor = value;
  }
  // The condition stays true, and this stands for the round in which it fails.
  if (use == Use::most_rounds) {
    tensor = filled(tensor.type(), path_.choose(0, std::min(first_of(tensor), largest_size_)));
  }
}

Tensor Guesser::guess(const TensorType& type, Use use) {
  if (element_count(type.shape) != 1 || is_float(type.element)) {
    throw DeadEnd{text("the model's plan depends on the elements of a tensor of ", type,
                       ", which only an example can give")};
  }
  const auto most = static_cast<int64_t>(
      std::min(static_cast<double>(largest_size_), highest(type.element).to_double()));
  const bool is_chosen = use != Use::loop_condition && use != Use::most_rounds;
  return filled(type, is_chosen ? path_.choose(0, most) : most);
}

Transcript transcribe(const runtime::SizedProgram& program, const runtime::Arguments& inputs) {
  Transcriber transcriber;
  rehearse(program, inputs, transcriber);
  return std::move(transcriber.transcript);
}

void retrace(const runtime::SizedProgram& program, const runtime::Arguments& inputs,
             const Transcript& transcript) {
  Retracer retracer(transcript);
  rehearse(program, inputs, retracer);
}

} // namespace sennit::pipeline
