#include "backend/cpu/generate/shader.hpp"

#include "backend/cpu/generate/lanes.hpp"
#include "backend/cpu/generate/phases.hpp"
#include "backend/cpu/generate/shader_code.hpp"
#include "base/error.hpp"
#include "base/lists.hpp"
#include "vectorize/vectorize.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace sennit::cpu {
namespace {

using kernel::AddressSpace;

constexpr size_t grid_axes = 3;
/// In instructions of single invocations: a few microseconds, as for the other kernels.
constexpr int64_t task_work = int64_t{1} << 17;
/// Fewer lanes than this in a row are not worth their being neighbours in memory.
constexpr int64_t shortest_row = 4;

Expr to_i32(Expr value) {
  return convert(value, ElementType::i32);
}

Expr lanes_from(Expr first, int lanes) {
  return to_i32(first) + first.builder->lane_index({ElementType::i32, lanes});
}

/// The remainder and the quotient of a number that is not negative.
std::array<Expr, 2> split(Expr number, int64_t divisor) {
  const Expr by = number.builder->as(number.type(), divisor);
  return {unsigned_remainder(number, by), unsigned_divide(number, by)};
}

Sizes extents_of(const graph::Shader& shader) {
  Sizes extents(grid_axes);
  std::ranges::transform(shader.groups, shader.group_size, extents.begin(), std::multiplies{});
  return extents;
}

/// x, unless the grid is too narrow.
size_t choose_lane_axis(const Sizes& extents) {
  return extents[0] >= shortest_row ? 0 : std::ranges::max_element(extents) - extents.begin();
}

class ShaderGenerator {
public:
  ShaderGenerator(Writer& writer, const graph::Shader& shader, const memory::Step& step,
                  const vectorize::Options& options)
      : w_(writer), shader_(shader), options_(options), extents_(extents_of(shader)),
        lane_axis_(choose_lane_axis(extents_)), code_(prepare_shader(shader, lane_axis_)) {
    report_.wants_text = options.report != nullptr && options.report->wants_text;
    options_.report = &report_;
    for (const Size argument : shader.arguments) {
      arguments_.push_back({w_.argument(argument)});
    }
    const std::vector<memory::Storage> results = step.results();
    for (const size_t buffer : shader.buffers) {
      const size_t operands = step.operands.size();
      const memory::Storage& storage =
          buffer < operands ? step.operands[buffer].storage : results[buffer - operands];
      const size_t position = graph::shader_ids + arguments_.size();
      const kernel::Value parameter = code_.function.body.parameters[position];
      if (buffer < operands) {
        options_.read_only.push_back(position);
      }
      arguments_.push_back({w_.reinterpret(w_.buffer(storage.pieces[0]),
                                           code_.function.type_of(parameter).element)});
    }
  }

  /// Returns what the vectorizer made of one copy of the function.
  vectorize::Report emit() {
    code_.cooperates ? emit_workgroups() : emit_grid();
    return report_;
  }

private:
  /// For rows of that many invocations.
  int choose_lanes(Size row) const {
    // A second vector hides the latency of the first. Around a search, though, masks that are two
    // registers wide cost more than that, and more lanes wait for the slowest. Code with many
    // accesses has enough to do, and too few registers.
    const bool is_heavy = code_.loops_over_memory || code_.accesses > w_.target().registers;
    const int widest = w_.lanes() * (is_heavy ? 1 : 2);
    return static_cast<int>(std::min<uint64_t>(widest, std::bit_ceil<uint64_t>(row.nominal())));
  }

  void allocate(int lanes, int64_t parts) {
    for (const auto& [type, count] : code_.allocations) {
      const int64_t stride =
          type.space == AddressSpace::invocation ? checked_multiply(count, lanes) : 0;
      const int64_t total = std::max(count, checked_multiply(stride, parts));
      // The vectorizer indexes the arrays of invocations in i32.
      if (total > std::numeric_limits<int32_t>::max()) {
        fail_resource(
            "an array has ", total,
            " elements for all invocations of a workgroup, and must have fewer than 2^31");
      }
      arguments_.push_back({w_.scratch(type.element, total), stride});
    }
  }

  /// `ids` are the function's first parameters, and `global` is its last.
  void invoke(kernel::Builder& builder, Exprs ids, const Exprs& arguments, Expr global,
              const Lanes& lanes) {
    append(ids, arguments);
    ids.push_back(global);
    vectorize::inline_vectorized(builder, code_.function, ids, lanes.count, lanes.mask, options_);
    options_.report = nullptr;
  }

  void emit_grid() {
    const Size width = extents_[lane_axis_];
    const int lanes = choose_lanes(width);
    allocate(lanes, 1);
    const size_t row_axis = lane_axis_ == 1 ? 0 : 1;
    const size_t plane_axis = grid_axes - lane_axis_ - row_axis;
    const Size height = extents_[row_axis];
    const int64_t invocations = std::max<int64_t>(task_work / code_.work, lanes);
    const Range columns = w_.share(width, divide_up(width, invocations), lanes);
    const Range rows = w_.share(height, divide_up(height * width, invocations));
    const Range planes = w_.share(extents_[plane_axis], volume(extents_) / invocations);
    Exprs at(grid_axes);
    w_.loop_over(planes, [&](Expr plane) {
      at[plane_axis] = to_i32(plane);
      w_.loop_over(rows, [&](Expr row) {
        at[row_axis] = to_i32(row);
        for_lanes(w_, columns, lanes, !width.is_always_multiple_of(lanes),
                  [&](Expr column, const Lanes& active) {
                    at[lane_axis_] = to_i32(column);
                    emit_vector(at, active);
                  });
      });
    });
  }

  /// `at` is the first lane's place in the whole grid.
  void emit_vector(const Exprs& at, const Lanes& lanes) {
    const Expr global = lanes_from(at[lane_axis_], lanes.count);
    Exprs ids(graph::shader_ids);
    for (size_t axis = 0; axis < grid_axes; ++axis) {
      const int64_t size = shader_.group_size.at(axis);
      const bool spans_groups = axis == lane_axis_ && size % lanes.count != 0;
      const auto [local, group] = split(spans_groups ? global : at[axis], size);
      ids[axis] = size == 1 && spans_groups ? global : group;
      ids[grid_axes + axis] =
          axis == lane_axis_ && !spans_groups ? lanes_from(local, lanes.count) : local;
    }
    Exprs arguments;
    std::ranges::transform(arguments_, std::back_inserter(arguments), &PhaseArgument::value);
    invoke(w_, ids, arguments, global, lanes);
  }

  /// A workgroup as rows of vectors. Rows are along x. If that is short, or would split a subgroup,
  /// there is only one. A vector is a subgroup, if the shader has any.
  struct Tiling {
    bool is_flat = false;
    int64_t row = 1;
    int lanes = 1;
    int64_t parts = 1;
  };

  Tiling tile_workgroup() const {
    const auto [x, y, z] = shader_.group_size;
    const std::optional<int> subgroup = code_.subgroup_size;
    const bool is_flat = (subgroup ? x % *subgroup != 0 : x < shortest_row) && y * z > 1;
    const int64_t row = is_flat ? x * y * z : x;
    const int lanes = subgroup ? *subgroup : choose_lanes(row);
    return {is_flat, row, lanes, divide_up(row, lanes) * (x * y * z / row)};
  }

  /// A function of the part's number, the workgroup's x, y and z, and `arguments_`.
  kernel::Function vectorize_part(const Tiling& tiling) {
    kernel::Builder builder(code_.function.name);
    const Expr part = to_i32(builder.parameter(kernel::index_type));
    Exprs ids;
    for (size_t axis = 0; axis < grid_axes; ++axis) {
      ids.push_back(builder.parameter({ElementType::i32}));
    }
    Exprs arguments;
    for (const PhaseArgument& argument : arguments_) {
      arguments.push_back(builder.parameter(argument.value.type()));
    }
    const int64_t parts_in_row = divide_up(tiling.row, tiling.lanes);
    const auto [in_row, row] = parts_in_row == tiling.parts
                                   ? std::array{part, builder.as(part.type(), 0)}
                                   : split(part, parts_in_row);
    const Expr first = in_row * tiling.lanes;
    const Expr along = lanes_from(first, tiling.lanes);
    const auto [x, rest] =
        tiling.is_flat ? split(along, shader_.group_size[0]) : std::array{along, row};
    const auto [y, z] = split(rest, shader_.group_size[1]);
    ids.insert(ids.end(), {x, y, z});
    const Expr global =
        ids[lane_axis_] * shader_.group_size.at(lane_axis_) + ids[grid_axes + lane_axis_];
    const bool is_ragged = tiling.row % tiling.lanes != 0;
    invoke(builder, ids, arguments, global,
           {tiling.lanes, is_ragged ? first_lanes(tiling.row - first, tiling.lanes) : Expr{}});
    return builder.finish();
  }

  void emit_workgroups() {
    const Tiling tiling = tile_workgroup();
    allocate(tiling.lanes, tiling.parts);
    const kernel::Function part = vectorize_part(tiling);
    const Size count = volume({shader_.groups.begin(), shader_.groups.end()});
    const int64_t each = std::max<int64_t>(task_work / code_.work / tiling.lanes / tiling.parts, 1);
    const Expr columns = w_.argument(shader_.groups[0]);
    const Expr rows = w_.argument(shader_.groups[1]);
    w_.loop_over(w_.share(count, divide_up(count, each)), [&](Expr group) {
      const Expr row = unsigned_divide(group, columns);
      std::vector<PhaseArgument> arguments{{to_i32(unsigned_remainder(group, columns))},
                                           {to_i32(unsigned_remainder(row, rows))},
                                           {to_i32(unsigned_divide(row, rows))}};
      append(arguments, arguments_);
      run_in_phases(w_, part, tiling.parts, arguments);
    });
  }

  Writer& w_;
  const graph::Shader& shader_;
  vectorize::Options options_;
  vectorize::Report report_;
  /// Of the whole grid, in invocations.
  Sizes extents_;
  size_t lane_axis_;
  ShaderCode code_;
  /// The function's parameters between the ids and the global id.
  std::vector<PhaseArgument> arguments_;
};

} // namespace

Kernel generate_shader(Writer& writer, const graph::Shader& shader, const memory::Step& step,
                       const vectorize::Options& options) {
  const vectorize::Report report = ShaderGenerator(writer, shader, step, options).emit();
  Kernel kernel = writer.finish_kernel();
  kernel.selects = report.selects;
  kernel.mask_operations = report.mask_operations;
  if (options.report != nullptr) {
    *options.report = report;
  }
  return kernel;
}

} // namespace sennit::cpu
