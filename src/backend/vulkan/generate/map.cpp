#include "backend/vulkan/generate/map.hpp"

#include "backend/vulkan/generate/sweep.hpp"
#include "backend/vulkan/select/groups.hpp"
#include "backend/vulkan/select/transposition.hpp"

namespace sennit::vulkan {
namespace {

/// A workgroup reads a square of the source along `axis`, and writes it along the last one, so
/// that both coalesce.
void transpose_by_tiles(Writer& w, const Port& source, const PortAccess& input,
                        const Access& output, size_t axis) {
  constexpr int64_t side = 32;
  // The spare element spreads a column over the banks.
  constexpr int64_t pitch = side + 1;
  const Sizes& shape = source.shape();
  const size_t last = shape.size() - 1;
  Sizes tiles = shape;
  tiles[axis] = divide_up(shape[axis], side);
  tiles[last] = divide_up(shape[last], side);
  const int64_t lines = lanes_for(side, usual_group(w.target()) / side);
  w.dispatch(volume(tiles), lines * side);
  const Exprs corner = w.delinearize(w.coordinate(Coordinate::group), tiles);
  const Exprs lane = w.delinearize(w.coordinate(Coordinate::invocation), {lines, side});
  const Expr tile = w.share(source.storage.type.element, side * pitch);

  const auto visit = [&](bool along_last, const std::function<void(const Exprs&, Expr)>& body) {
    w.fold(0, side, lines, {}, [&](Expr first, const Exprs&) {
      const Expr row = along_last ? first + lane[0] : lane[1];
      const Expr column = along_last ? lane[1] : first + lane[0];
      Exprs at = corner;
      at[axis] = corner[axis] * side + row;
      at[last] = corner[last] * side + column;
      w.if_then(w.is_before(at[axis], shape[axis], side) & w.is_before(at[last], shape[last], side),
                [&] { body(at, row * pitch + column); });
      return Exprs{};
    });
  };
  visit(false, [&](const Exprs& at, Expr slot) { w.write(tile, slot, input.stored().load(at)); });
  w.barrier();
  visit(true, [&](const Exprs& at, Expr slot) {
    output.store(at, {}, input.apply({w.read(tile, slot)}, at, {}));
  });
}

} // namespace

Kernel generate_map(Writer& writer, const kernel::SharedFunction& function,
                    const memory::Step& step) {
  memory::Storage destination = step.result;
  Port source{step.operands[0].storage, function, {}};
  for (size_t i = 1; i < step.operands.size(); ++i) {
    source.operands.push_back(step.operands[i].storage);
  }
  simplify_axes(Storages{&destination} + source.storages());

  const PortAccess input(writer, source, Use::read);
  const Access output(writer, destination, Use::write);
  const std::string kind = function ? "map" : "copy";
  if (const auto axis = choose_transposition(source.storage, destination, writer.target())) {
    transpose_by_tiles(writer, source, input, output, *axis);
    return writer.finish_kernel(kind + " tiled");
  }
  sweep(writer, destination.shape(), identity_order(destination.rank()), quad,
        [&](const Exprs& at, const Run& run) { output.store(at, run, input.load(at, run)); });
  return writer.finish_kernel(kind);
}

} // namespace sennit::vulkan
