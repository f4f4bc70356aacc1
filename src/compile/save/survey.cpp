#include "compile/save/survey.hpp"

#include "base/stop.hpp"

#include <algorithm>
#include <exception>

namespace sennit::pipeline {
namespace {

/// Only sizes that are pinned, or planned one by one, come near these.
constexpr size_t most_model_plans = 1024;
constexpr size_t most_body_plans = 1024;

bool is_example(const InputRanges& ranges, const std::vector<Tensor>& inputs) {
  return std::ranges::equal(ranges, inputs, [](const TypeRange& range, const Tensor& input) {
    return std::ranges::equal(range.shape, input.shape(), {}, {},
                              [](int64_t size) { return SizeRange{size}; });
  });
}

} // namespace

void Survey::follow(std::span<const Tensor> inputs,
                    const std::function<const Transcript&()>& transcript) {
  is_guessing_ = false;
  const runtime::Arguments arguments = compiler_.arguments_of(inputs);
  const SizedProgram found = cache_.find(compiler_.entry(), arguments, Goal::model);
  if (!found.program->only_stage) {
    retrace(found, arguments, transcript());
  }
}

void Survey::cover(const InputRanges& ranges) {
  is_guessing_ = true;
  const ShapeChooser shapes(compiler_.info(), ranges);
  bool has_run = std::ranges::any_of(
      options_.examples, [&](const auto& example) { return is_example(ranges, example); });
  std::exception_ptr failure;
  search_paths([&](Path& path) {
    throw_if_stopped();
    const size_t known = plans_.size();
    Guesser guesser(path, placeholders_, options_.largest_size);
    try {
      rehearse(shapes.choose(path), path, guesser);
      has_run = true;
    } catch (const DeadEnd& end) {
      gaps_.insert(end.gap);
      failure = std::make_exception_ptr(Error(ErrorKind::invalid, end.gap));
    } catch (const Error& error) {
      if (!is_refusal(error)) {
        throw;
      }
      failure = failure ? failure : std::current_exception();
    }
    if (counts_[compiler_.entry().identity] > most_model_plans) {
      fail_unsupported("these ranges need more than ", most_model_plans,
                       " plans, since each shape gets its own: save fewer shapes");
    }
    return Walk{plans_.size() > known, 1 + guesser.steps()};
  });
  if (!has_run) {
    std::rethrow_exception(failure);
  }
}

void Survey::rehearse(const std::vector<TensorType>& types, Path& path, Guesser& guesser) {
  const SizedProgram found = cache_.find(types);
  if (found.program->only_stage) {
    return;
  }
  const std::vector<std::vector<Tensor>>& examples = options_.examples;
  const int64_t example = path.choose(0, std::ssize(examples) - 1);
  runtime::Tensors inputs;
  for (size_t i = 0; i < types.size(); ++i) {
    inputs.push_back(placeholders_.make(types[i]));
    if (!examples.empty()) {
      guesser.assume(inputs[i], examples[example][i]);
    }
  }
  runtime::rehearse(found, compiler_.arguments_of(inputs), guesser);
}

void Survey::admit(const graph::Body& body) {
  if (is_guessing_ && body.identity != compiler_.entry().identity &&
      counts_[body.identity] >= most_body_plans) {
    throw DeadEnd{text(body.cause, "; each size needs a plan of its own there, and only ",
                       most_body_plans, " are saved")};
  }
}

void Survey::record(saved::TracedPlan plan) {
  ++counts_[plan.body];
  plans_.push_back(std::move(plan));
}

} // namespace sennit::pipeline
