// The C ABI's saving of compiled models.
#include "api/c/boundary.hpp"

using namespace sennit;
using namespace sennit::api::c;

struct SennitSaveOptions {
  SaveOptions value;
};

SennitStatus sennit_save_options_create(SennitSaveOptions** options) {
  return make_handle(options, [] { return SaveOptions(); });
}

void sennit_save_options_free(SennitSaveOptions* options) {
  delete options;
}

SennitStatus sennit_save_options_add_target(SennitSaveOptions* options, const char* target) {
  return edit(options,
              [&](SaveOptions& save) { save.targets.push_back(given_string(target, "target")); });
}

SennitStatus sennit_save_options_set_shape(SennitSaveOptions* options, size_t group,
                                           const char* input, const int64_t* least,
                                           const int64_t* most, size_t rank) {
  return edit(options, [&](SaveOptions& save) {
    require(group <= save.shapes.size(), "the next group of shapes is ", save.shapes.size(),
            ", not ", group);
    const std::string name = given_string(input, "input");
    const std::span lower = given_array(least, rank, "least");
    const std::span upper = given_array(most, rank, "most");
    ShapeRange range;
    for (size_t axis = 0; axis < rank; ++axis) {
      range.push_back({lower[axis], upper[axis]});
    }
    (group < save.shapes.size() ? save.shapes[group] : save.shapes.emplace_back())[name] = range;
  });
}

SennitStatus sennit_save_options_add_example(SennitSaveOptions* options,
                                             SennitTensor* const* inputs, size_t count) {
  return edit(options, [&](SaveOptions& save) {
    std::vector<Tensor> copies;
    for (const SennitTensor* input : given_array(inputs, count, "inputs")) {
      require(input != nullptr, "input ", copies.size(), " is NULL");
      copies.push_back(input->value.clone());
    }
    save.examples.push_back(std::move(copies));
  });
}

SennitStatus sennit_save_options_add_threads(SennitSaveOptions* options, int32_t threads) {
  return edit(options, [&](SaveOptions& save) { save.threads.push_back(threads); });
}

SennitStatus sennit_save_options_set_largest_size(SennitSaveOptions* options, int64_t size) {
  return edit(options, [&](SaveOptions& save) { save.largest_size = size; });
}

SennitStatus sennit_save(const SennitCompiledModel* compiled, const char* path,
                         const SennitSaveOptions* options, const SennitRunOptions* limits) {
  return guarded([&] {
    given(compiled, "compiled")
        .value.save(given_string(path, "path"), or_defaults(options), or_defaults(limits));
  });
}
