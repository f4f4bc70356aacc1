#include "backend/cpu/generate/rows.hpp"

#include "backend/common/kind.hpp"
#include "backend/common/rows.hpp"
#include "backend/cpu/generate/row.hpp"
#include "backend/cpu/generate/sweep.hpp"

namespace sennit::cpu {

Kernel generate_rows(Writer& writer, const graph::Node& node, const memory::Step& step) {
  const auto [input, output] = row_ports(node, step);
  const Sizes outer(input.shape().begin(), input.shape().end() - 1);
  const Size length = input.shape().back();
  const bool is_across =
      is_contiguous(input.storage, outer.size() - 1) && !is_contiguous(input.storage, outer.size());
  const auto* reduce = node.as<graph::Reduce>();
  // Further vectors hide the latency of the first. Across rows, they also use whole cache lines.
  const int64_t filled =
      (is_across ? outer.back().nominal() : length.nominal() / 8) / writer.lanes();
  const bool is_narrow = size_of(input.element_after()) <= 4;
  const int vectors = !is_narrow || filled < 4                                                ? 1
                      : is_across && reduce != nullptr && filled >= 16 && writer.lanes() < 16 ? 4
                                                                                              : 2;
  const int rows_at_once = is_across ? vectors * writer.lanes() : 1;
  const Walk walk{is_across ? outer.size() - 1 : outer.size()};
  const PortAccess source(writer, input, walk);
  const PortAccess sink(writer, output, walk);
  const Expr saved = reduce != nullptr ? Expr{}
                                       : writer.scratch(ElementType::f32,
                                                        (length + writer.lanes()) * rows_at_once);

  const Expr row_length = writer.argument(length);
  const ElementType element = input.element_after();

  const auto emit_row = [&](const Exprs& at, const Lanes& lanes) {
    const Row row(writer, at, lanes, row_length, vectors);
    const auto load = [&](const Row::Cursor& cursor) {
      return source.load(cursor.at, cursor.lanes);
    };
    const auto store = [&](const Row::Cursor& cursor, Expr value) {
      sink.store(cursor.at, cursor.lanes, value);
    };
    if (reduce != nullptr) {
      sink.store(joined(at, {writer.index(0)}), lanes, row.reduce(reduce->reducer, element, load));
      return;
    }
    SavedRow loops(writer, row, load, saved, store);
    if (const auto* normalize = node.as<graph::Normalize>()) {
      emit_normalize(loops, normalize->epsilon);
    } else {
      emit_softmax(loops);
    }
  };
  sweep(writer, outer, identity_order(outer.size()), rows_at_once,
        length * (reduce != nullptr ? 1 : 4), emit_row);
  return writer.finish_kernel();
}

} // namespace sennit::cpu
