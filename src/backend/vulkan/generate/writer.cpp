#include "backend/vulkan/generate/writer.hpp"

#include "backend/vulkan/emit/legalize.hpp"
#include "base/error.hpp"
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
  kernel::verify(legal.function);
  for (const Tensor& table : legal.tables) {
    kernel_.buffers.push_back(
        {runtime::Space::constant, kernel_.constants.size(), 0, table.bytes()});
    kernel_.constants.push_back(as_constant(table, graph::Constant::of(table).identity));
  }
  kernel_.function = std::move(legal.function);
  kernel_.kind = std::move(kind);
  kernel_.only_moves = kernel::only_moves_elements(function);
  return std::move(kernel_);
}

void Writer::dispatch(int64_t groups, int64_t group_size) {
  constexpr int64_t most = std::numeric_limits<int32_t>::max();
  if (groups > most / group_size) {
    fail_resource("it needs ", groups, " workgroups of ", group_size,
                  " invocations, and Vulkan kernels count no more than ", most);
  }
  kernel_.groups = groups;
  kernel_.group_size = group_size;
}

Expr Writer::bind(const BufferRange& range, ElementType element) {
  kernel_.buffers.push_back(range);
  return parameter(kernel::Type::buffer(element));
}

Expr Writer::buffer(const memory::Piece& piece, ElementType element, Use use) {
  const memory::Root& holder = root(piece.root);
  const auto [first, last] = reach_of(piece.view);
  const size_t size = size_of(holder.element);
  BufferRange range{holder.space, holder.index, first * size, (last + 1 - first) * size,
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
  return bind(range, element);
}

Expr Writer::buffer(DeviceConstant constant, ElementType element) {
  const BufferRange range{runtime::Space::constant, kernel_.constants.size(), 0, constant.bytes};
  kernel_.constants.push_back(std::move(constant));
  return bind(range, element);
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

Exprs Writer::accumulate(const Summation& summation, int64_t end, int64_t step,
                         const Exprs& initial, const Summation::Body& body) {
  return summation.loop(0, end, step, divide_up(end, step), initial,
                        [&](Expr counter, const Exprs& sums) {
                          return body(convert(counter, ElementType::i32), sums);
                        });
}

Exprs Writer::call(const kernel::Function& function, const Exprs& arguments,
                   vectorize::Report* report) {
  vectorize::Options options = settings_.vectorizer;
  options.report = report;
  return vectorize::inline_vectorized(*this, function, arguments, 1, {}, options);
}

std::pair<int64_t, int64_t> reach_of(const View& view) {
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
