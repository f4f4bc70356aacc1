#include "backend/cpu/generate/writer.hpp"

#include "base/allocation.hpp"
#include "base/error.hpp"
#include "base/stop.hpp"
#include "vectorize/vectorize.hpp"

#include <algorithm>

namespace sennit::cpu {

Writer::Writer(const Target& target, const std::vector<memory::Root>& roots,
               const vectorize::Options& vectorizer)
    : Builder("kernel"), target_(target), roots_(roots), vectorizer_(vectorizer),
      task_(parameter(kernel::index_type)) {}

Kernel Writer::finish_kernel() {
  kernel_.function = finish();
  return std::move(kernel_);
}

Exprs Writer::vectorized(const kernel::Function& function, const Exprs& arguments, int lanes,
                         Expr mask) {
  return vectorize::inline_vectorized(*this, function, arguments, lanes, mask, vectorizer_);
}

void Writer::either(Expr condition, const std::function<void()>& if_true,
                    const std::function<void()>& if_false) {
  if (!condition) {
    if_true();
    return;
  }
  const auto side = [](const std::function<void()>& body) {
    return [&body] {
      body();
      return Exprs{};
    };
  };
  if_else(condition, side(if_true), side(if_false));
}

Expr Writer::argument(Size value) {
  kernel_.arguments.push_back(value);
  return parameter(kernel::index_type);
}

Expr Writer::bind(BufferSource source, ElementType element) {
  kernel_.buffers.push_back(source);
  return buffers_.emplace_back(parameter(kernel::Type::buffer(element)));
}

Expr Writer::buffer(const memory::Piece& piece) {
  const ElementType element = roots_[piece.root].element;
  const Size offset = piece.view.offset * static_cast<int64_t>(size_of(element));
  return bind({BufferSource::Kind::root, piece.root, offset}, element);
}

Expr Writer::scratch(ElementType element, Size count) {
  // Every thread has this much, and their total must not overflow.
  constexpr int64_t most_bytes = int64_t{1} << 40;
  const Size offset = kernel_.scratch_bytes;
  const auto element_bytes = static_cast<int64_t>(size_of(element));
  if (count > most_bytes || offset + count * element_bytes > most_bytes) {
    fail_resource("out of memory: each thread would need more than ", most_bytes, " bytes");
  }
  kernel_.scratch_bytes += round_up((count + lanes()) * element_bytes, cache_line_bytes);
  return bind({BufferSource::Kind::scratch, 0, offset}, element);
}

Expr Writer::reinterpret(Expr buffer, ElementType element) {
  if (buffer.type().element == element) {
    return buffer;
  }
  const auto found = std::ranges::find(buffers_, buffer.value, &Expr::value);
  return bind(kernel_.buffers[found - buffers_.begin()], element);
}

Expr Writer::table(int64_t count, const std::function<int64_t(int64_t)>& entry) {
  const std::span values =
      kernel_.tables.emplace_back(ElementType::i64, Sizes{count}).values<int64_t>();
  for (int64_t i = 0; i < count; ++i) {
    throw_if_stopped();
    values[i] = entry(i);
  }
  return bind({BufferSource::Kind::table, kernel_.tables.size() - 1, 0}, ElementType::i64);
}

Expr Writer::packed(Recipe recipe, ElementType element) {
  kernel_.recipes.push_back(std::move(recipe));
  return bind({BufferSource::Kind::packing, kernel_.recipes.size() - 1, 0}, element);
}

Expr Writer::each(Size count) {
  kernel_.tasks *= count;
  const Expr divisor = argument(count);
  const Expr digit = unsigned_remainder(task_, divisor);
  task_ = unsigned_divide(task_, divisor);
  return digit;
}

Exprs Writer::each_of(const Sizes& extents) {
  Exprs coordinates(extents.size());
  for (size_t axis = extents.size(); axis-- > 0;) {
    coordinates[axis] = each(extents[axis]);
  }
  return coordinates;
}

Range Writer::share(Size extent, Size parts, int64_t grain) {
  const Size grains = divide_up(extent, grain);
  parts = max(min(parts, grains), 1);
  const Expr part = each(parts);
  // The first few parts take one grain more than the others.
  const Expr least = argument(grains / parts);
  const Expr longer = argument(grains % parts);
  const auto start_of = [&](Expr index) {
    return (index * least + minimum(index, longer)) * grain;
  };
  return {start_of(part),
          grain == 1 ? start_of(part + 1) : minimum(start_of(part + 1), argument(extent))};
}

} // namespace sennit::cpu
