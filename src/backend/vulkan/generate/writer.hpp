// Writes the code of one kernel, and collects the buffers that its dispatch will bind.
//
// Coordinates are i32, and shapes and strides are part of the code unless they are open.
#pragma once

#include "backend/common/expressions.hpp"
#include "backend/common/problem.hpp"
#include "backend/common/summation.hpp"
#include "backend/vulkan/emit/layout.hpp"
#include "backend/vulkan/generate/kernel.hpp"
#include "backend/vulkan/select/settings.hpp"
#include "kernel/indices.hpp"

namespace sennit::vulkan {

enum class Use : std::uint8_t { read, write };

class Writer : public kernel::Builder {
public:
  Writer(const Settings& settings, const std::vector<memory::Root>& roots);

  Kernel finish_kernel(std::string kind);

  const Target& target() const { return settings_.target; }
  const memory::Root& root(memory::RootId id) const { return roots_[id]; }

  graph::Constant constant_of_root(const ConstantView& view) const {
    return view.in(root(view.root));
  }

  /// Sets the grid, whose workgroups `Coordinate::group` counts.
  void dispatch(Size groups, int64_t group_size);
  Expr coordinate(Coordinate which) const { return coordinates_[static_cast<size_t>(which)]; }

  /// An i32. An open size is an argument while the push constants last, and is pinned after that.
  Expr number(Size value);
  /// As `kernel::delinearize`, for extents that may be open.
  Exprs delinearize(Expr position, const Sizes& extents);
  /// Points at the element of the piece that lies first in memory, and sees it as `element`.
  Expr buffer(const memory::Piece& piece, ElementType element, Use use);
  Expr buffer(DeviceConstant constant, ElementType element);

  /// An array of the workgroup.
  Expr share(ElementType element, int64_t count) {
    return allocate(kernel::AddressSpace::workgroup, element, count);
  }
  Expr read(Expr buffer, Expr index, int lanes = 1);
  void write(Expr buffer, Expr index, Expr value);
  /// Whether `position` lies before `end`, which needs no test if `end` is a multiple of `step`:
  /// for a position in one of the steps that cover it.
  Expr is_before(Expr position, Size end, int64_t step);
  /// Likewise, the position or else the last one.
  Expr held_before(Expr position, Size end, int64_t step);
  /// A loop with an i32 counter.
  Exprs fold(Operand begin, Operand end, int64_t step, const Exprs& initial,
             const std::function<Exprs(Expr counter, const Exprs& carried)>& body);
  /// Likewise from 0, carrying sums.
  Exprs accumulate(const Summation& summation, Size end, int64_t step, const Exprs& initial,
                   const Summation::Body& body);
  /// Inlines a scalar function, predicated.
  Exprs call(const kernel::Function& function, const Exprs& arguments,
             vectorize::Report* report = nullptr);

private:
  Expr bind(const KernelBuffer& buffer, ElementType element);

  const Settings& settings_;
  const std::vector<memory::Root>& roots_;
  Kernel kernel_;
  Exprs coordinates_;
  /// The parameters for `Kernel::arguments`.
  Exprs arguments_;
};

/// The offsets of the elements of a view that lie first and last in memory.
std::pair<Size, Size> reach_of(const View& view);

/// A vector of 1, 2 or 4 scalars, and back.
Expr vector_of(std::span<const Expr> lanes);
Exprs lanes_of(Expr vector);

} // namespace sennit::vulkan
