// The C ABI's options for loading, compiling and running.
#include "api/c/boundary.hpp"
#include "runtime/validate.hpp"

#include <array>
#include <chrono>
#include <cmath>
#include <cstring>

using namespace sennit;
using namespace sennit::api::c;

struct SennitCancellation {
  std::shared_ptr<Cancellation> value;
};

namespace {

template <typename Stored, typename Wide>
Number read(const std::byte* address) {
  Stored value;
  std::memcpy(&value, address, sizeof value);
  return static_cast<Wide>(value);
}

Number read_number(ElementType element, const std::byte* address) {
  switch (element) {
  case ElementType::boolean:
  case ElementType::u8:
    return read<uint8_t, int64_t>(address);
  case ElementType::i8:
    return read<int8_t, int64_t>(address);
  case ElementType::i16:
    return read<int16_t, int64_t>(address);
  case ElementType::u16:
    return read<uint16_t, int64_t>(address);
  case ElementType::i32:
    return read<int32_t, int64_t>(address);
  case ElementType::u32:
    return read<uint32_t, int64_t>(address);
  case ElementType::i64:
    return read<int64_t, int64_t>(address);
  case ElementType::u64:
    return read<uint64_t, uint64_t>(address);
  case ElementType::f32:
    return read<float, double>(address);
  case ElementType::f64:
    return read<double, double>(address);
  default:
    fail_invalid("a value of ", name_of(element), ": expected a boolean, an integer, f32 or f64");
  }
}

std::vector<Number> given_numbers(SennitElementType code, const void* values, size_t count) {
  const ElementType element = given_element(code);
  const std::byte* const first = &given(static_cast<const std::byte*>(values), "value");
  std::vector<Number> numbers;
  for (size_t i = 0; i < count; ++i) {
    numbers.push_back(read_number(element, first + i * size_of(element)));
  }
  return numbers;
}

Sampler given_sampler(SennitFilter filter, SennitEdge edge) {
  constexpr std::array filters{Sampler::Filter::nearest, Sampler::Filter::linear};
  constexpr std::array edges{Sampler::Edge::clamp, Sampler::Edge::repeat, Sampler::Edge::mirror,
                             Sampler::Edge::border};
  require(filter >= 0 && filter < std::ssize(filters), filter, " is not a filter");
  require(edge >= 0 && edge < std::ssize(edges), edge, " is not an edge mode");
  return {filters[filter], edges[edge]};
}

Precision given_precision(SennitElementType precision) {
  switch (precision) {
  case SENNIT_F32:
    return Precision::f32;
  case SENNIT_BF16:
    return Precision::bf16;
  case SENNIT_F16:
    return Precision::f16;
  default:
    fail_invalid("a precision of ", name_of(given_element(precision)),
                 ": expected f32, bf16 or f16");
  }
}

} // namespace

SennitStatus sennit_load_options_create(SennitLoadOptions** options) {
  return make_handle(options, [] { return LoadOptions(); });
}

void sennit_load_options_free(SennitLoadOptions* options) {
  delete options;
}

SennitStatus sennit_load_options_set_entry_point(SennitLoadOptions* options, const char* name) {
  return edit(options, [&](LoadOptions& load) { load.entry_point = given_string(name, "name"); });
}

SennitStatus sennit_load_options_set_specialization(SennitLoadOptions* options, uint32_t id,
                                                    SennitElementType element, const void* value) {
  return edit(options, [&](LoadOptions& load) {
    load.specialization[id] = given_numbers(element, value, 1).front();
  });
}

SennitStatus sennit_load_options_set_groups(SennitLoadOptions* options, uint32_t x, uint32_t y,
                                            uint32_t z) {
  return edit(options, [&](LoadOptions& load) { load.shader.groups = {x, y, z}; });
}

SennitStatus sennit_load_options_set_push(SennitLoadOptions* options, const char* member,
                                          SennitElementType element, const void* values,
                                          size_t count) {
  return edit(options, [&](LoadOptions& load) {
    load.shader.push[given_string(member, "member")] = given_numbers(element, values, count);
  });
}

SennitStatus sennit_load_options_set_output(SennitLoadOptions* options, const char* binding,
                                            SennitElementType element, const int64_t* shape,
                                            size_t rank) {
  return edit(options, [&](LoadOptions& load) {
    load.shader.outputs[given_string(binding, "binding")] = given_type(element, shape, rank);
  });
}

SennitStatus sennit_load_options_set_sampler(SennitLoadOptions* options, const char* binding,
                                             SennitFilter filter, SennitEdge edge) {
  return edit(options, [&](LoadOptions& load) {
    load.shader.samplers[given_string(binding, "binding")] = given_sampler(filter, edge);
  });
}

SennitStatus sennit_load_options_set_subgroup_size(SennitLoadOptions* options, int32_t size) {
  return edit(options, [&](LoadOptions& load) { load.shader.subgroup_size = size; });
}

SennitStatus sennit_load_options_set_function(SennitLoadOptions* options, const char* name,
                                              const char* source) {
  return edit(options, [&](LoadOptions& load) {
    load.functions[given_string(name, "name")] = given_string(source, "source");
  });
}

SennitStatus sennit_load_options_add_include_folder(SennitLoadOptions* options,
                                                    const char* folder) {
  return edit(options, [&](LoadOptions& load) {
    load.include_folders.emplace_back(given_string(folder, "folder"));
  });
}

SennitStatus sennit_load_options_set_external_data(SennitLoadOptions* options, const char* location,
                                                   const void* bytes, size_t size) {
  return edit(options, [&](LoadOptions& load) {
    load.external_data[given_string(location, "location")] =
        given_array(static_cast<const std::byte*>(bytes), size, "bytes");
  });
}

SennitStatus sennit_load_options_set_map(SennitLoadOptions* options, int32_t map) {
  return edit(options, [&](LoadOptions& load) { load.map = map != 0; });
}

SennitStatus sennit_load_options_set_allow_saved(SennitLoadOptions* options, int32_t allow) {
  return edit(options, [&](LoadOptions& load) { load.allow_saved = allow != 0; });
}

SennitStatus sennit_compile_options_create(SennitCompileOptions** options) {
  return make_handle(options, [] { return CompileOptions(); });
}

void sennit_compile_options_free(SennitCompileOptions* options) {
  delete options;
}

SennitStatus sennit_compile_options_set_device(SennitCompileOptions* options, const char* device) {
  return edit(options,
              [&](CompileOptions& compile) { compile.device = given_string(device, "device"); });
}

SennitStatus sennit_compile_options_set_threads(SennitCompileOptions* options, int32_t threads) {
  return edit(options, [&](CompileOptions& compile) { compile.threads = threads; });
}

SennitStatus sennit_compile_options_set_precision(SennitCompileOptions* options,
                                                  SennitElementType precision) {
  return edit(options,
              [&](CompileOptions& compile) { compile.precision = given_precision(precision); });
}

SennitStatus sennit_compile_options_set_target(SennitCompileOptions* options, const char* target) {
  return edit(options,
              [&](CompileOptions& compile) { compile.target = given_string(target, "target"); });
}

SennitStatus sennit_compile_options_set_layout(SennitCompileOptions* options, const char* layout) {
  return edit(options, [&](CompileOptions& compile) {
    const std::string name = given_string(layout, "layout");
    runtime::require_one_of("layout", name, {"channels-last", "blocked16"});
    compile.layout = name == "blocked16" ? Layout::blocked16 : Layout::channels_last;
  });
}

SennitStatus sennit_compile_options_disable(SennitCompileOptions* options,
                                            const char* optimization) {
  return edit(options, [&](CompileOptions& compile) {
    compile.disabled.insert(given_string(optimization, "optimization"));
  });
}

SennitStatus sennit_compile_options_set_seed(SennitCompileOptions* options, uint64_t seed) {
  return edit(options, [&](CompileOptions& compile) { compile.seed = seed; });
}

SennitStatus sennit_compile_options_set_constant(SennitCompileOptions* options, uint32_t id,
                                                 const SennitTensor* value) {
  return edit(options, [&](CompileOptions& compile) {
    compile.constants[id] = given(value, "value").value;
  });
}

SennitStatus sennit_cancellation_create(SennitCancellation** cancellation) {
  return make_handle(cancellation, [] { return std::make_shared<Cancellation>(); });
}

void sennit_cancellation_free(SennitCancellation* cancellation) {
  delete cancellation;
}

void sennit_cancellation_cancel(SennitCancellation* cancellation) {
  if (cancellation != nullptr) {
    cancellation->value->cancel();
  }
}

void sennit_cancellation_reset(SennitCancellation* cancellation) {
  if (cancellation != nullptr) {
    cancellation->value->reset();
  }
}

SennitStatus sennit_run_options_create(SennitRunOptions** options) {
  return make_handle(options, [] { return SennitRunOptions(); });
}

void sennit_run_options_free(SennitRunOptions* options) {
  delete options;
}

SennitStatus sennit_run_options_set_timeout(SennitRunOptions* options, double seconds) {
  return edit(options, [&](RunOptions& run) {
    require(!std::isnan(seconds), "the timeout is not a number");
    run.timeout = std::chrono::duration<double>(seconds);
  });
}

SennitStatus sennit_run_options_set_cancellation(SennitRunOptions* options,
                                                 const SennitCancellation* cancellation) {
  return edit(options, [&](RunOptions& run) {
    options->cancellation = cancellation != nullptr ? cancellation->value : nullptr;
    run.cancellation = options->cancellation.get();
  });
}
