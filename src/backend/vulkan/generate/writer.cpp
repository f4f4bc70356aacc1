#include "backend/vulkan/generate/writer.hpp"

#include "backend/vulkan/emit/legalize.hpp"
#include "base/error.hpp"
#include "kernel/hoist.hpp"
#include "kernel/moves.hpp"
#include "kernel/verify.hpp"
#include "vectorize/vectorize.hpp"

#include <algorithm>
#include <numeric>

namespace sennit::vulkan {
namespace {

DeviceConstant as_constant(const Tensor& tensor, const Digest& identity) {
  return {identity, tensor.bytes(), [tensor](std::byte* destination) {
            std::copy_n(tensor.data(), tensor.bytes(), destination);
          }};
}

} // namespace

Writer::Writer(const Settings& settings, const std::vector<memory::Root>& roots)
    : Builder("kernel"), settings_(settings), roots_(roots) {
  for (size_t i = 0; i < coordinate_count; ++i) {
    coordinates_.push_back(parameter({ElementType::i32}));
  }
}

Kernel Writer::finish_kernel(std::string kind) {
  const kernel::Function function = finish();
  Legalized legal = legalize(function, target(), settings_.emulates_denormals);
  if (target().is_cpu) {
    kernel::hoist_invariants(legal.function);
  }
  kernel::verify(legal.function);
  for (const Tensor& table : legal.tables) {
    kernel_.buffers.push_back(
        {{runtime::Space::constant, kernel_.constants.size(), 0, table.bytes()}});
    kernel_.constants.push_back(as_constant(table, graph::Constant::of(table).identity));
  }
  kernel_.function = std::move(legal.function);
  kernel_.kind = std::move(kind);
  kernel_.only_moves = kernel::only_moves_elements(function);
  return std::move(kernel_);
}

void Writer::dispatch(Size groups, int64_t group_size) {
  constexpr int64_t most = std::numeric_limits<int32_t>::max();
  if (groups > most / group_size) {
    fail_resource("it needs ", groups, " workgroups of ", group_size,
                  " invocations, and Vulkan kernels count no more than ", most);
  }
  kernel_.groups = groups;
  kernel_.group_size = group_size;
}

Expr Writer::number(Size value) {
  // The rest are for the first workgroup's number, and for the offsets of buffers.
  const int64_t most_arguments = target().push_constant_bytes / word_bytes / 2;
  constexpr int64_t most = std::numeric_limits<int32_t>::max();
  if (value.is_open() && value <= most && value >= -most) {
    for (size_t i = 0; i < arguments_.size(); ++i) {
      const std::optional<Size> factor = value.exact_quotient(kernel_.arguments[i]);
      if (factor && !factor->is_open()) {
        return arguments_[i] * *factor;
      }
    }
    if (std::ssize(arguments_) < most_arguments) {
      // The code can tell that a product is aligned.
      const int64_t factor = alignment_of(value, widest_access);
      kernel_.arguments.push_back(*value.exact_quotient(factor));
      return arguments_.emplace_back(parameter({ElementType::i32})) * factor;
    }
  }
  return as({ElementType::i32}, value);
}

Exprs Writer::delinearize(Expr position, const Sizes& extents) {
  using enum ElementType;
  return kernel::delinearize(position, extents, [&](Expr rest, Size extent) {
    const Expr divisor = number(extent);
    if (!extent.is_open()) {
      return std::pair(unsigned_divide(rest, divisor), unsigned_remainder(rest, divisor));
    }
    // No GPU has an instruction that divides. This product is the quotient, or one less.
    const Expr reciprocal = number(int64_t{UINT32_MAX} / extent);
    const Expr estimate = convert((convert(rest, i64) * convert(reciprocal, i64)) >> 32, i32);
    const Expr quotient = select(rest - estimate * divisor >= divisor, estimate + 1, estimate);
    return std::pair(quotient, rest - quotient * divisor);
  });
}

Expr Writer::is_before(Expr position, Size end, int64_t step) {
  return end.is_always_multiple_of(step) ? as(kernel::condition_type, 1) : position < number(end);
}

Expr Writer::held_before(Expr position, Size end, int64_t step) {
  return end.is_always_multiple_of(step) ? position : minimum(position, number(end) - 1);
}

Expr Writer::bind(const KernelBuffer& buffer, ElementType element) {
  kernel_.buffers.push_back(buffer);
  return parameter(kernel::Type::buffer(element));
}

Expr Writer::buffer(const memory::Piece& piece, ElementType element, Use use) {
  const memory::Root& holder = root(piece.root);
  const auto [first, last] = reach_of(piece.view);
  const size_t size = size_of(holder.element);
  Range<Size> range{holder.space, holder.index, first * size, (last + 1 - first) * size,
                    use == Use::write};
  if (holder.space == runtime::Space::arena) {
    range.index = 0;
    range.offset += holder.offset;
  } else if (holder.space == runtime::Space::constant) {
    range.index = std::ranges::find(kernel_.constants, holder.identity, &DeviceConstant::key) -
                  kernel_.constants.begin();
    if (range.index == kernel_.constants.size()) {
      kernel_.constants.push_back(as_constant(holder.contents, holder.identity));
    }
  }
  // Every root starts on a multiple of the widest access.
  return bind({range, alignment_of(first * size, widest_access)}, element);
}

Expr Writer::buffer(DeviceConstant constant, ElementType element) {
  const Range<Size> range{runtime::Space::constant, kernel_.constants.size(), 0, constant.bytes};
  kernel_.constants.push_back(std::move(constant));
  return bind({range}, element);
}

Expr Writer::read(Expr buffer, Expr index, int lanes) {
  return load(buffer, convert(index, ElementType::i64), lanes);
}

void Writer::write(Expr buffer, Expr index, Expr value) {
  store(buffer, convert(index, ElementType::i64), value);
}

Exprs Writer::fold(Operand begin, Operand end, int64_t step, const Exprs& initial,
                   const std::function<Exprs(Expr, const Exprs&)>& body) {
  const auto widened = [&](Operand bound) {
    return convert(as({ElementType::i32}, bound), ElementType::i64);
  };
  return loop(widened(begin), widened(end), step, initial, [&](Expr counter, const Exprs& carried) {
    return body(convert(counter, ElementType::i32), carried);
  });
}

Exprs Writer::accumulate(const Summation& summation, Size end, int64_t step, const Exprs& initial,
                         const Summation::Body& body) {
  // A counter of 32 bits cannot overflow if the end is known, or if it steps by one.
  const Size rounds = divide_up(end, step);
  const int64_t factor = end.is_open() ? step : 1;
  const Expr bound = convert(number(end.is_open() ? rounds : end), ElementType::i64);
  return summation.loop(0, bound, step / factor, rounds, initial,
                        [&](Expr counter, const Exprs& sums) {
                          return body(convert(counter, ElementType::i32) * factor, sums);
                        });
}

Exprs Writer::call(const kernel::Function& function, const Exprs& arguments,
                   vectorize::Report* report) {
  vectorize::Options options = settings_.vectorizer;
  options.report = report;
  return vectorize::inline_vectorized(*this, function, arguments, 1, {}, options);
}

std::pair<Size, Size> reach_of(const View& view) {
  std::pair reach(view.offset, view.offset);
  for (const Factors& factors : view.axes) {
    for (const Factor& factor : factors) {
      (factor.stride < 0 ? reach.first : reach.second) += (factor.extent - 1) * factor.stride;
    }
  }
  return reach;
}

Expr vector_of(std::span<const Expr> lanes) {
  if (lanes.size() == 1) {
    return lanes[0];
  }
  std::vector<int64_t> order(lanes.size());
  std::iota(order.begin(), order.end(), 0);
  const Expr low = vector_of(lanes.first(lanes.size() / 2));
  return shuffle(low, vector_of(lanes.subspan(lanes.size() / 2)), order);
}

Exprs lanes_of(Expr vector) {
  Exprs lanes;
  for (int lane = 0; lane < vector.type().lanes; ++lane) {
    lanes.push_back(extract(vector, lane));
  }
  return lanes;
}

} // namespace sennit::vulkan
