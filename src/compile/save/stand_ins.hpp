// What takes the place of a model's code and data while the plans to save are sought. No code of
// the target runs, so a PC can save a model for an Arm board.
#pragma once

#include "compile/save/path_search.hpp"
#include "runtime/interpreter.hpp"

#include <map>

namespace sennit::pipeline {

/// Ends a rehearsal that cannot go on, though a real run could. It is no `Error`, which would blame
/// the model.
struct DeadEnd {
  /// See `SavedInfo::gaps`.
  std::string gap;
};

/// Tensors that have a type and an address of their own, but no elements that mean anything.
class Placeholders {
public:
  /// It reads as zeros, and takes no memory.
  Tensor make(TensorType type);
  bool contains(const Tensor& tensor) const;

private:
  struct Mapping {
    std::shared_ptr<std::byte> start;
    size_t bytes = 0;
  };

  /// Each is larger than the one before.
  std::vector<Mapping> mappings_;
  size_t made_ = 0;
};

/// For one rehearsal without data: a path chooses each count, condition and single integer.
class Guesser final : public runtime::StandIn {
public:
  /// See `SaveOptions::largest_size`.
  Guesser(Path& path, Placeholders& placeholders, int64_t largest_size)
      : path_(path), placeholders_(placeholders), largest_size_(largest_size) {}

  /// Gives a placeholder these elements, in case they decide a plan or a number of rounds.
  void assume(const Tensor& placeholder, const Tensor& value);
  int64_t steps() const { return steps_; }

  runtime::Tensors run(const runtime::SharedStage& stage, const Valuation& sizes,
                       const runtime::Tensors& inputs) override;
  runtime::Tensors run(const runtime::HostOperator& op, const runtime::Tensors& operands) override;
  void reveal(Tensor& tensor, Use use) override;

private:
  /// One mask has one count, whichever operator looks at it.
  int64_t count_true(const Tensor& mask);
  int64_t count_boxes(const runtime::Tensors& operands);
  Tensor guess(const TensorType& type, Use use);

  Path& path_;
  Placeholders& placeholders_;
  int64_t largest_size_;
  int64_t steps_ = 0;
  /// Both go by the address of a placeholder.
  std::map<const std::byte*, Tensor> values_;
  std::map<const std::byte*, int64_t> counts_;
};

/// The results of each stage and host operator of a run, in order. They serve any CPU target, since
/// all are cut into the same stages.
using Transcript = std::vector<runtime::Tensors>;

/// Runs a program on this machine.
Transcript transcribe(const runtime::SizedProgram& program, const runtime::Arguments& inputs);
/// Takes the program for another target along the same course.
void retrace(const runtime::SizedProgram& program, const runtime::Arguments& inputs,
             const Transcript& transcript);

} // namespace sennit::pipeline
