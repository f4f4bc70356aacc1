// Turns texels into brightness, and the flow into texels.
#include "import/optical_flow.hpp"

#include "base/error.hpp"
#include "ops/optical_flow.hpp"
#include "ops/packed_floats.hpp"
#include "ops/tensors.hpp"

#include <bit>

namespace sennit::import {
namespace {

using enum ElementType;
using graph::NodeId;
using graph::NodeIds;
using kernel::Expr;
using kernel::Exprs;

constexpr int coarsest_grid = 8;
constexpr float white = 255;
/// Kernels count the elements of five planes in i32.
constexpr int64_t most_pixels = int64_t{1} << 28;

/// Four times the brightness. It is the same for red and blue exchanged.
Expr weigh(const Exprs& colour) {
  return multiply_add(colour[1], 2, colour[0] + colour[2]);
}

/// As one plane.
NodeId brightness_of(graph::Builder& builder, NodeId picture) {
  const Size channels = builder.shape(picture)[2];
  builder.set_name("brightness");
  NodeIds planes;
  for (int64_t channel = 0; channel < (channels == 1 ? 1 : 3); ++channel) {
    planes.push_back(ops::with_axis(builder, ops::picked(builder, picture, 2, channel), 0));
  }
  return builder.map("brightness", planes, [](Exprs texel) {
    if (texel[0].type().element == u32) {
      // A NaN or an infinity would spread through the whole pyramid.
      return minimum(weigh(ops::unpack_floats(convert(texel[0], i32))), 4) * (white / 4);
    }
    std::ranges::transform(texel, texel.begin(), [](Expr each) { return convert(each, f32); });
    return texel.size() == 1 ? texel[0] : weigh(texel) * 0.25;
  });
}

/// With a pixel for each square of the grid.
NodeId shrunk_brightness_of(graph::Builder& builder, NodeId picture, int grid) {
  const Sizes shape = builder.shape(picture);
  const auto shrink_rows = [&](NodeId rows) { return ops::shrunk(builder, rows, 1, grid); };
  if (builder.type(picture).element == u32) {
    return ops::shrunk(builder, shrink_rows(brightness_of(builder, picture)), 2, grid);
  }
  // Brightness is linear in bytes, so only the rows that remain need their channels taken apart.
  const NodeId rows = shrink_rows(builder.reshape(picture, {1, shape[0], shape[1] * shape[2]}));
  const NodeId texels = builder.reshape(rows, {divide_up(shape[0], grid), shape[1], shape[2]});
  return ops::shrunk(builder, brightness_of(builder, texels), 2, grid);
}

class OpticalFlow final : public Source {
public:
  explicit OpticalFlow(const OpticalFlowOptions& options)
      : options_(options), info_{.format = "optical-flow"} {
    require(options.grid > 0 && options.grid <= coarsest_grid &&
                std::has_single_bit<unsigned>(options.grid),
            "the grid is ", options.grid, ", expected 1, 2, 4 or 8");
    const auto image = [](const char* name, ElementType element, std::optional<int64_t> channels) {
      TensorInfo tensor{.name = name, .element = element};
      tensor.shape = {{}, {}, {channels}};
      return tensor;
    };
    for (const char* name : {"input", "reference"}) {
      info_.inputs.push_back(options.has_packed_floats ? image(name, u32, 1) : image(name, u8, {}));
    }
    info_.outputs.push_back(image("flow", f16, 2));
    if (options.takes_hint) {
      info_.inputs.push_back(image("hint", f16, 2));
    }
    if (options.gives_cost) {
      info_.outputs.push_back(image("cost", u16, 1));
    }
  }

  const ModelInfo& info() const override { return info_; }

  NodeIds lower(graph::Builder& builder, const NodeIds& inputs,
                const GraphConstants&) const override {
    check_shapes(builder, inputs);
    constexpr std::array iterations{1, 2, 4};
    ops::FlowProblem problem{shrunk_brightness_of(builder, inputs[0], options_.grid),
                             shrunk_brightness_of(builder, inputs[1], options_.grid), options_.grid,
                             iterations.at(static_cast<size_t>(options_.quality))};
    if (options_.takes_hint) {
      problem.hint = builder.widen(ops::moved_axis(builder, inputs[2], 2, 0));
    }
    const ops::Flow flow = ops::estimate_flow(builder, problem);
    builder.set_name("texels");
    const auto texels = [&](NodeId planes, ElementType element) {
      return builder.convert(ops::moved_axis(builder, planes, 0, 2), element);
    };
    NodeIds outputs{texels(flow.vectors, f16)};
    if (options_.gives_cost) {
      outputs.push_back(texels(flow.cost, u16));
    }
    return outputs;
  }

private:
  void check_shapes(const graph::Builder& builder, const NodeIds& inputs) const {
    const Shape shape = builder.shape(inputs[0]);
    require(shape[0] > 0 && shape[1] > 0 && (shape[2] == 1 || shape[2] == 3 || shape[2] == 4),
            "input 'input': expected a picture of 1, 3 or 4 channels, but got ", shape);
    if (shape[0] * shape[1] > most_pixels) {
      fail_unsupported("a picture of ", shape, ": at most ", most_pixels, " pixels are supported");
    }
    const Shape vectors{divide_up(shape[0], options_.grid), divide_up(shape[1], options_.grid), 2};
    for (size_t i = 1; i < inputs.size(); ++i) {
      const Shape given = builder.shape(inputs[i]);
      const Shape& expected = i == 1 ? shape : vectors;
      require(given == expected, "input '", info_.inputs[i].name, "': expected the shape ",
              expected, ", but got ", given);
    }
  }

  OpticalFlowOptions options_;
  ModelInfo info_;
};

} // namespace

std::unique_ptr<Source> make_optical_flow(const OpticalFlowOptions& options) {
  return std::make_unique<OpticalFlow>(options);
}

} // namespace sennit::import
