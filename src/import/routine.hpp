// Models whose shapes or branches depend on data. One is lowered as far as it can be, and that
// graph is a stage. Once the stage has run, what is left is lowered for the tensors that it gave:
//
//   scores -> Greater -> NonZero -> Gather      becomes
//   stage 1: Greater      on the host: NonZero      stage 2, for that many indices: Gather
#pragma once

#include "graph/builder.hpp"

#include <variant>

namespace sennit::import {

using Tensors = std::vector<Tensor>;

struct Cut;
/// The outputs, if lowering reached the end.
using Lowered = std::variant<graph::NodeIds, Cut>;

/// Something that is lowered to a graph for each set of input types: a model, the body of a loop,
/// or what is left of either after a cut. It may refer to its `Source`.
struct Routine {
  /// Routines of one identity give the same graph for the same inputs.
  Digest identity;
  /// Threads may call it at once.
  std::function<Lowered(graph::Builder& builder, const graph::NodeIds& inputs)> lower;
  /// The inputs whose elements matter too. `lower` gets them as constants.
  std::vector<size_t> deciding;
  /// For people: the names of the first inputs, and why a stage starts here.
  std::vector<std::string> names;
  std::string cause;
};

/// Runs routines, through all their stages.
class Machine {
public:
  virtual ~Machine() = default;

  /// The results share no memory with anything else. Throws if the run is to stop.
  virtual Tensors run(const Routine& routine, Tensors inputs) = 0;
};

/// An operator that runs between two stages, as plain code.
struct HostCall {
  std::string node;
  std::string op;
  graph::NodeIds operands;
  /// It leaves its operands as they are. Threads may call it at once.
  std::function<Tensors(Machine& machine, const Tensors& operands)> run;
  /// How many of its first results are wanted.
  size_t results = 0;
  /// Whether their sizes are likely to differ on every run, as the number of detections does.
  bool sizes_vary = false;
};

/// The end of a stage that is not the last.
struct Cut {
  graph::NodeIds carried;
  std::vector<HostCall> calls;
  /// Takes `carried`, and then the results of `calls`.
  Routine rest;
};

} // namespace sennit::import
