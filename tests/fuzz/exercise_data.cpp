#include "cli/io/data_file.hpp"
#include "cli/io/image_tensor.hpp"
#include "cli/io/npy.hpp"
#include "exercise.hpp"
#include "io/conversion.hpp"

namespace sennit::fuzz {
namespace {

struct Use {
  void operator()(const Tensor& tensor) const {
    for (const ElementType element : {ElementType::f32, ElementType::i32}) {
      if (io::is_convertible(tensor.element(), element)) {
        io::convert_checked(tensor, element);
      }
    }
    io::from_stand_in(tensor, ElementType::bf16);
  }

  void operator()(const io::NamedTensors& tensors) const {
    for (const auto& [name, tensor] : tensors) {
      (*this)(tensor);
    }
  }

  void operator()(const io::Image& image) const {
    const TensorInfo input{.name = "image", .shape = {{{1}, {3}, {5}, {8}}}};
    for (const io::Fit fit : {io::Fit::stretch, io::Fit::letterbox, io::Fit::crop}) {
      io::image_to_tensor(image, input, {.fit = fit});
    }
  }
};

} // namespace

void exercise_data(io::Bytes file, Depth /*depth*/) {
  std::visit(Use{}, io::parse_data(file));
}

} // namespace sennit::fuzz
