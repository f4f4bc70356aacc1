#include "backend/cpu/twins.hpp"

#include "graph/attributes.hpp"
#include "graph/text.hpp"
#include "kernel/text.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

namespace sennit::cpu {
namespace {

using plan::RootId;

void for_each_storage(const plan::Step& step, const auto& visit) {
  for (const plan::Operand& operand : step.operands) {
    visit(operand.storage);
  }
  visit(step.result);
  std::ranges::for_each(step.further_results, visit);
}

/// The root of each piece.
std::vector<RootId> roots_of(const plan::Step& step) {
  std::vector<RootId> ids;
  for_each_storage(step, [&](const plan::Storage& storage) {
    for (const plan::Piece& piece : storage.pieces) {
      ids.push_back(piece.root);
    }
  });
  return ids;
}

/// The position of the first of `ids` that is a constant with these elements, or else their count.
size_t find_contents(const std::vector<RootId>& ids, const std::vector<plan::Root>& roots,
                     const Tensor& contents) {
  const auto holds = [&](RootId id) {
    return roots[id].space == plan::Space::constant && roots[id].contents.data() == contents.data();
  };
  return std::ranges::find_if(ids, holds) - ids.begin();
}

/// All that a generator sees of a step, as bytes. Every list starts with its length, and roots go
/// by the order in which the step uses them.
class Signature {
public:
  Signature(const graph::Node& node, const plan::Step& step, const std::vector<plan::Root>& roots) {
    add(node.operation.index(), step.copy_reason.has_value(), node.operands.size(),
        node.prologue.operands.size(), step.operands.size(), step.further_results.size());
    for (const kernel::SharedFunction& function :
         {graph::function_of(node.operation), node.prologue.function, node.epilogue.function}) {
      const Digest digest = function ? kernel::digest(*function) : Digest{};
      add(digest.high, digest.low);
    }
    for (const plan::Operand& operand : step.operands) {
      add(operand.elementwise, operand.updated);
    }
    add_type(node.type);
    for_each_storage(step, [&](const plan::Storage& storage) { add_storage(storage); });
    const std::vector<RootId> ids = roots_of(step);
    for (const RootId id : ids) {
      const plan::Root& root = roots[id];
      add(std::ranges::find(ids, id) - ids.begin(), find_contents(ids, roots, root.contents),
          root.space, root.element, root.size);
    }
    bytes_ += graph::print_attributes(node.operation);
  }

  Digest digest() const { return Digest::of(bytes_); }

private:
  void add(auto... numbers) {
    for (const int64_t word : {static_cast<int64_t>(numbers)...}) {
      bytes_.append(reinterpret_cast<const char*>(&word), sizeof word);
    }
  }

  void add_type(const TensorType& type) {
    add(type.element, type.shape.size());
    for (const int64_t extent : type.shape) {
      add(extent);
    }
  }

  void add_storage(const plan::Storage& storage) {
    add_type(storage.type);
    add(storage.pieces.size());
    for (const plan::Piece& piece : storage.pieces) {
      add(piece.view.offset);
      for (size_t axis = 0; axis < piece.view.rank(); ++axis) {
        add(piece.origin[axis], piece.view.axes[axis].size());
        for (const Factor& factor : piece.view.axes[axis]) {
          add(factor.extent, factor.stride);
        }
      }
    }
  }

  std::string bytes_;
};

} // namespace

std::vector<size_t> find_twins(const graph::Graph& graph, const plan::Schedule& schedule) {
  std::map<Digest, size_t> firsts;
  std::vector<size_t> twins;
  twins.reserve(schedule.steps.size());
  for (const plan::Step& step : schedule.steps) {
    const Digest signature = Signature(graph[step.node], step, schedule.roots).digest();
    twins.push_back(firsts.try_emplace(signature, twins.size()).first->second);
  }
  return twins;
}

std::optional<Kernel> for_twin(Kernel kernel, const plan::Step& step, const plan::Step& twin,
                               const std::vector<plan::Root>& roots) {
  const std::vector<RootId> from = roots_of(step);
  const std::vector<RootId> to = roots_of(twin);
  for (BufferSource& buffer : kernel.buffers) {
    if (buffer.kind == BufferSource::Kind::root) {
      buffer.index = to.at(std::ranges::find(from, buffer.index) - from.begin());
    }
  }
  for (Packing& packing : kernel.packings) {
    const size_t position = find_contents(from, roots, packing.source);
    if (!packing.repeat || position == from.size()) {
      return std::nullopt;
    }
    const plan::Root& weights = roots[to[position]];
    packing = packing.repeat(weights.contents, weights.identity);
  }
  return kernel;
}

} // namespace sennit::cpu
