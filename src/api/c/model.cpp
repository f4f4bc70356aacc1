// The C ABI's models, and what they declare.
#include "api/c/boundary.hpp"

#include <iterator>

using namespace sennit;
using namespace sennit::api::c;

namespace {

/// A NULL model declares nothing.
const ModelInfo& info_of(const SennitModel* model) {
  static const ModelInfo nothing;
  return model != nullptr ? model->value.info() : nothing;
}

/// `SennitTensorInfo` is never defined: it is what C calls a `TensorInfo`.
const SennitTensorInfo* wrap(const TensorInfo& info) {
  return reinterpret_cast<const SennitTensorInfo*>(&info);
}

const TensorInfo& unwrap(const SennitTensorInfo* info) {
  return *reinterpret_cast<const TensorInfo*>(info);
}

/// Null past the end.
template <typename Range>
const typename Range::value_type* entry_at(const Range& range, size_t index) {
  return index < range.size() ? &*std::next(range.begin(), index) : nullptr;
}

const SennitTensorInfo* tensor_at(const std::vector<TensorInfo>& tensors, size_t index) {
  return index < tensors.size() ? wrap(tensors[index]) : nullptr;
}

const Dimension* dimension_at(const SennitTensorInfo* info, size_t axis) {
  return info != nullptr && unwrap(info).shape ? entry_at(*unwrap(info).shape, axis) : nullptr;
}

} // namespace

SennitStatus sennit_model_load(const char* path, const SennitLoadOptions* options,
                               SennitModel** model) {
  return make_handle(model,
                     [&] { return Model::load(given_string(path, "path"), or_defaults(options)); });
}

SennitStatus sennit_model_from_bytes(const void* bytes, size_t size, const char* name,
                                     const SennitLoadOptions* options, SennitModel** model) {
  return make_handle(model, [&] {
    return Model::from_bytes(given_array(static_cast<const std::byte*>(bytes), size, "bytes"),
                             name != nullptr ? name : "model", or_defaults(options));
  });
}

SennitStatus sennit_model_chain(SennitModel* const* models, size_t count, SennitModel** chain) {
  return make_handle(chain, [&] {
    std::vector<Model> parts;
    for (const SennitModel* part : given_array(models, count, "models")) {
      require(part != nullptr, "model ", parts.size(), " of the chain is NULL");
      parts.push_back(part->value);
    }
    return sennit::chain(parts);
  });
}

void sennit_model_free(SennitModel* model) {
  delete model;
}

const char* sennit_model_format(const SennitModel* model) {
  return model != nullptr ? info_of(model).format.c_str() : nullptr;
}

int32_t sennit_model_saved_version(const SennitModel* model) {
  return model != nullptr && model->saved ? model->saved->version : 0;
}

size_t sennit_model_input_count(const SennitModel* model) {
  return info_of(model).inputs.size();
}

const SennitTensorInfo* sennit_model_input(const SennitModel* model, size_t index) {
  return tensor_at(info_of(model).inputs, index);
}

size_t sennit_model_output_count(const SennitModel* model) {
  return info_of(model).outputs.size();
}

const SennitTensorInfo* sennit_model_output(const SennitModel* model, size_t index) {
  return tensor_at(info_of(model).outputs, index);
}

const SennitTensorInfo* sennit_model_constant(const SennitModel* model, size_t index,
                                              uint32_t* id) {
  const auto* const entry = entry_at(info_of(model).constants, index);
  if (entry == nullptr) {
    return nullptr;
  }
  if (id != nullptr) {
    *id = entry->first;
  }
  return wrap(entry->second);
}

const char* sennit_model_entry_point(const SennitModel* model, size_t index) {
  return string_at(info_of(model).entry_points, index);
}

const char* sennit_model_unsupported_operator(const SennitModel* model, size_t index) {
  return string_at(info_of(model).unsupported_operators, index);
}

const char* sennit_model_metadata_key(const SennitModel* model, size_t index) {
  const auto* const entry = entry_at(info_of(model).metadata, index);
  return entry != nullptr ? entry->first.c_str() : nullptr;
}

const char* sennit_model_metadata(const SennitModel* model, const char* key) {
  // A look-up in the map would allocate, which could throw.
  for (const auto& [name, value] : info_of(model).metadata) {
    if (key != nullptr && name == key) {
      return value.c_str();
    }
  }
  return nullptr;
}

const char* sennit_tensor_info_name(const SennitTensorInfo* info) {
  return info != nullptr ? unwrap(info).name.c_str() : nullptr;
}

SennitElementType sennit_tensor_info_element(const SennitTensorInfo* info) {
  return info != nullptr ? code_of(unwrap(info).element) : 0;
}

int64_t sennit_tensor_info_rank(const SennitTensorInfo* info) {
  return info != nullptr && unwrap(info).shape ? std::ssize(*unwrap(info).shape) : -1;
}

int64_t sennit_tensor_info_size(const SennitTensorInfo* info, size_t axis) {
  const Dimension* const dimension = dimension_at(info, axis);
  return dimension != nullptr ? dimension->size.value_or(-1) : -1;
}

const char* sennit_tensor_info_symbol(const SennitTensorInfo* info, size_t axis) {
  const Dimension* const dimension = dimension_at(info, axis);
  return dimension != nullptr && !dimension->symbol.empty() ? dimension->symbol.c_str() : nullptr;
}
