/* Loading and compiling: every option must reach the model. */
#include "check.h"

#include <stdlib.h>
#include <string.h>

void test_element_types(void) {
  /* Programs have these numbers compiled in. */
  static const char* const names[] = {"bool", "i8",  "u8",   "i16", "u16", "i32",    "u32",   "i64",
                                      "u64",  "f16", "bf16", "f32", "f64", "f8e4m3", "f8e5m2"};
  static const SennitElementType codes[] = {SENNIT_BOOL, SENNIT_I8,     SENNIT_U8,    SENNIT_I16,
                                            SENNIT_U16,  SENNIT_I32,    SENNIT_U32,   SENNIT_I64,
                                            SENNIT_U64,  SENNIT_F16,    SENNIT_BF16,  SENNIT_F32,
                                            SENNIT_F64,  SENNIT_F8E4M3, SENNIT_F8E5M2};
  for (SennitElementType code = 1; code <= 15; ++code) {
    CHECK(codes[code - 1] == code && is_string(sennit_element_name(code), names[code - 1]));
    SennitTensor* scalar = NULL;
    OK(sennit_tensor_create(code, NULL, 0, &scalar));
    CHECK(sennit_tensor_element(scalar) == code && sennit_tensor_rank(scalar) == 0);
    CHECK(sennit_tensor_bytes(scalar) == sennit_element_size(code));
    sennit_tensor_free(scalar);
  }
  CHECK(sennit_element_size(SENNIT_BF16) == 2);
  CHECK(sennit_element_name(0) == NULL && sennit_element_size(1000) == 0);
}

void test_info(void) {
  size_t size = 0;
  void* bytes = read_file("dense.onnx", &size);
  SennitModel* model = NULL;
  OK(sennit_model_from_bytes(bytes, size, "dense", NULL, &model));
  memset(bytes, 0, size);
  free(bytes);

  CHECK(is_string(sennit_model_format(model), "onnx"));
  CHECK(sennit_model_input_count(model) == 1 && sennit_model_input(model, 1) == NULL);
  CHECK(sennit_model_output_count(model) == 1 && sennit_model_output(model, 1) == NULL);
  CHECK(is_string(sennit_tensor_info_name(sennit_model_output(model, 0)), "y"));
  const SennitTensorInfo* input = sennit_model_input(model, 0);
  CHECK(is_string(sennit_tensor_info_name(input), "x"));
  CHECK(sennit_tensor_info_element(input) == SENNIT_F32 && sennit_tensor_info_rank(input) == 2);
  CHECK(sennit_tensor_info_size(input, 0) == -1);
  CHECK(is_string(sennit_tensor_info_symbol(input, 0), "batch"));
  CHECK(sennit_tensor_info_size(input, 1) == 8 && sennit_tensor_info_symbol(input, 1) == NULL);
  CHECK(sennit_tensor_info_size(input, 2) == -1);

  bool is_listed = false;
  for (size_t i = 0; sennit_model_metadata_key(model, i) != NULL; ++i) {
    is_listed |= is_string(sennit_model_metadata_key(model, i), "task");
  }
  CHECK(is_listed && is_string(sennit_model_metadata(model, "task"), "classify"));
  CHECK(sennit_model_metadata(model, "absent") == NULL);
  sennit_model_free(model);
  CHECK(sennit_model_input_count(NULL) == 0 && sennit_tensor_info_name(NULL) == NULL);
}

void test_graph_constants(void) {
  SennitLoadOptions* load = NULL;
  OK(sennit_load_options_create(&load));
  OK(sennit_load_options_set_entry_point(load, "sharpen"));
  SennitModel* model = load_file("sharpen.spvasm", load);
  sennit_load_options_free(load);
  uint32_t id = 9;
  CHECK(is_string(sennit_model_entry_point(model, 0), "sharpen"));
  CHECK(sennit_tensor_info_size(sennit_model_constant(model, 1, &id), 0) == 3 && id == 1);
  CHECK(sennit_model_constant(model, 2, NULL) == NULL);
  SennitCompiledModel* compiled = NULL;
  FAILS(sennit_compile(model, NULL, &compiled), SENNIT_INVALID, "graph constant 0 is missing");

  /* Each channel is doubled, and the bias is read backwards. */
  float filter[3][5][5][3] = {{{{0}}}};
  for (int channel = 0; channel < 3; ++channel) {
    filter[channel][2][2][channel] = 2;
  }
  const float offsets[] = {30, 20, 10};
  SennitTensor* weights = NULL;
  SennitTensor* bias = NULL;
  OK(sennit_tensor_borrow(SENNIT_F32, (int64_t[]){3, 5, 5, 3}, 4, filter, &weights));
  OK(sennit_tensor_copy(SENNIT_F32, (int64_t[]){3}, 1, offsets + 2, (int64_t[]){-4}, &bias));
  SennitCompileOptions* options = NULL;
  OK(sennit_compile_options_create(&options));
  OK(sennit_compile_options_set_constant(options, 0, weights));
  OK(sennit_compile_options_set_constant(options, 1, bias));
  sennit_tensor_free(weights);
  sennit_tensor_free(bias);
  compiled = compile_and_free(model, options);
  sennit_compile_options_free(options);
  memset(filter, 0, sizeof filter);

  SennitTensor* soft = NULL;
  SennitTensor* sharp = NULL;
  OK(sennit_tensor_create(SENNIT_F32, (int64_t[]){1, 600, 960, 3}, 4, &soft));
  ((float*)sennit_tensor_data(soft))[1] = 4;
  OK(sennit_run(compiled, &soft, 1, &sharp, 1, NULL));
  const float* pixel = sennit_tensor_data(sharp);
  CHECK(pixel[0] == 10 && pixel[1] == 28 && pixel[2] == 30);
  sennit_tensor_free(soft);
  sennit_tensor_free(sharp);
  sennit_compiled_model_free(compiled);
}

void test_shader_chain(void) {
  SennitLoadOptions* options = NULL;
  OK(sennit_load_options_create(&options));
  OK(sennit_load_options_set_groups(options, 8, 1, 1));
  OK(sennit_load_options_set_output(options, "1", SENNIT_F32, (int64_t[]){1, 8}, 2));
  OK(sennit_load_options_set_specialization(options, 3, SENNIT_I8, &(int8_t){-2}));
  OK(sennit_load_options_set_push(options, "line", SENNIT_F32, (float[]){0.5F, 0.25F}, 2));
  OK(sennit_load_options_set_sampler(options, "row", SENNIT_FILTER_LINEAR, SENNIT_EDGE_REPEAT));
  OK(sennit_load_options_set_subgroup_size(options, 16));
  /* It samples halfway between each texel and the next. */
  SennitModel* parts[] = {
      load_source("#version 450\n"
                  "#extension GL_KHR_shader_subgroup_basic : require\n"
                  "layout(constant_id = 3) const int shift = 0;\n"
                  "layout(push_constant) uniform Push { vec2 line; };\n"
                  "layout(binding = 0) uniform sampler2D row;\n"
                  "layout(binding = 1) buffer Result { float values[]; };\n"
                  "void main() {\n"
                  "  uint i = gl_GlobalInvocationID.x;\n"
                  "  float width = float(gl_SubgroupSize / 2);\n"
                  "  float mean = textureLod(row, vec2(float(i + 1) / width, 0.5), 0.0).r;\n"
                  "  values[i] = mean * line.x + line.y + float(shift);\n"
                  "}\n",
                  options),
      load_file("dense.onnx", NULL)};
  sennit_load_options_free(options);
  SennitModel* chain = NULL;
  OK(sennit_model_chain(parts, 2, &chain));
  sennit_model_free(parts[0]);
  sennit_model_free(parts[1]);
  CHECK(is_string(sennit_model_format(chain), "chain"));
  SennitCompiledModel* compiled = compile_and_free(chain, NULL);

  float texels[] = {0, 1, 2, 3, 4, 5, 6, 7};
  SennitTensor* input = NULL;
  SennitTensor* output = NULL;
  SennitTensor* expected = read_tensor("chained.f32", SENNIT_F32, 1, 4);
  OK(sennit_tensor_borrow(SENNIT_F32, (int64_t[]){1, 8, 1}, 3, texels, &input));
  OK(sennit_run(compiled, &input, 1, &output, 1, NULL));
  CHECK(agree(output, expected));
  sennit_tensor_free(input);
  sennit_tensor_free(output);
  sennit_tensor_free(expected);
  sennit_compiled_model_free(compiled);
}

void test_custom_function(void) {
  SennitModel* model = load_file("square.onnx", NULL);
  const char* missing = sennit_model_unsupported_operator(model, 0);
  CHECK(missing != NULL && strstr(missing, "Square") != NULL);
  SennitCompiledModel* compiled = NULL;
  FAILS(sennit_compile(model, NULL, &compiled), SENNIT_UNSUPPORTED, "Square");
  sennit_model_free(model);

  SennitLoadOptions* options = NULL;
  OK(sennit_load_options_create(&options));
  OK(sennit_load_options_set_function(options, "Square", "float Square(float x) { return x*x; }"));
  compiled = compile_and_free(load_file("square.onnx", options), NULL);
  sennit_load_options_free(options);
  SennitTensor* input = NULL;
  SennitTensor* output = NULL;
  OK(sennit_tensor_copy(SENNIT_F32, (int64_t[]){1}, 1, &(float){-3}, NULL, &input));
  OK(sennit_run(compiled, &input, 1, &output, 1, NULL));
  CHECK(*(float*)sennit_tensor_data(output) == 9);
  sennit_tensor_free(input);
  sennit_tensor_free(output);
  sennit_compiled_model_free(compiled);
}

void test_file_options(void) {
  static const char header[] = "#version 450\n#include <absent.h>\nvoid main() {}";
  SennitLoadOptions* load = NULL;
  SennitModel* model = NULL;
  OK(sennit_load_options_create(&load));
  OK(sennit_load_options_set_map(load, 1));
  OK(sennit_load_options_add_include_folder(load, "nowhere"));
  FAILS(sennit_model_from_bytes(header, sizeof header - 1, NULL, load, &model), SENNIT_INVALID,
        "'nowhere' is missing");
  sennit_load_options_free(load);

  OK(sennit_load_options_create(&load));
  OK(sennit_load_options_set_external_data(load, "weights.bin", "1234", 4));
  static const char empty[] = "#version 450\nvoid main() {}";
  FAILS(sennit_model_from_bytes(empty, sizeof empty - 1, NULL, load, &model), SENNIT_INVALID,
        "only ONNX models have external data");
  sennit_load_options_free(load);
  FAILS(sennit_compile_options_set_seed(NULL, 1), SENNIT_INVALID, "`options` is NULL");
}

/** Sets one option to a name that Sennit does not know. */
static void check_refused(SennitStatus (*set)(SennitCompileOptions*, const char*)) {
  SennitModel* model = load_file("dense.onnx", NULL);
  SennitCompileOptions* options = NULL;
  SennitCompiledModel* compiled = NULL;
  OK(sennit_compile_options_create(&options));
  FAILS(set(options, NULL), SENNIT_INVALID, "is NULL");
  const SennitStatus status = set(options, "abacus");
  FAILS(status != SENNIT_OK ? status : sennit_compile(model, options, &compiled), SENNIT_INVALID,
        "abacus");
  sennit_compile_options_free(options);
  sennit_model_free(model);
}

void test_load_errors(void) {
  CHECK(is_string(sennit_last_error(), ""));
  SennitModel* model = (SennitModel*)&model;
  FAILS(sennit_model_load("absent.onnx", NULL, &model), SENNIT_INVALID, "absent.onnx");
  CHECK(model == NULL);
  FAILS(sennit_model_load(NULL, NULL, &model), SENNIT_INVALID, "`path` is NULL");
  FAILS(sennit_model_load("dense.onnx", NULL, NULL), SENNIT_INVALID, "new handle is NULL");
  FAILS(sennit_model_from_bytes("#error no\n", 10, "mine", NULL, &model), SENNIT_INVALID, "mine");
  FAILS(sennit_model_from_bytes(NULL, 4, NULL, NULL, &model), SENNIT_INVALID, "`bytes` is NULL");
  FAILS(sennit_model_chain((SennitModel*[]){NULL}, 1, &model), SENNIT_INVALID, "model 0");

  SennitTensor* tensor = NULL;
  FAILS(sennit_tensor_create(0, NULL, 0, &tensor), SENNIT_INVALID, "0 is not an element type");
  FAILS(sennit_tensor_create(SENNIT_U8, (int64_t[]){-1}, 1, &tensor), SENNIT_INVALID, "negative");
  FAILS(sennit_tensor_create(SENNIT_U8, NULL, 1, &tensor), SENNIT_INVALID, "`shape` is NULL");
  FAILS(sennit_tensor_borrow(SENNIT_U8, NULL, 0, NULL, &tensor), SENNIT_INVALID, "no data");
  FAILS(sennit_tensor_create(SENNIT_U8, (int64_t[]){INT64_C(1) << 60}, 1, &tensor), SENNIT_RESOURCE,
        "out of memory");

  SennitLoadOptions* load = NULL;
  OK(sennit_load_options_create(&load));
  FAILS(sennit_load_options_set_sampler(load, "0", 2, 0), SENNIT_INVALID, "2 is not a filter");
  FAILS(sennit_load_options_set_push(load, "0", SENNIT_F16, "ab", 1), SENNIT_INVALID, "f16");
  FAILS(sennit_load_options_set_groups(NULL, 1, 1, 1), SENNIT_INVALID, "`options` is NULL");
  sennit_load_options_free(load);

  check_refused(sennit_compile_options_set_device);
  check_refused(sennit_compile_options_set_target);
  check_refused(sennit_compile_options_set_layout);
  check_refused(sennit_compile_options_disable);
  SennitCompileOptions* options = NULL;
  OK(sennit_compile_options_create(&options));
  FAILS(sennit_compile_options_set_precision(options, SENNIT_I8), SENNIT_INVALID, "i8");
  OK(sennit_compile_options_set_precision(options, SENNIT_BF16));
  OK(sennit_compile_options_set_target(options, "avx2"));
  SennitCompiledModel* compiled = compile_and_free(load_file("dense.onnx", NULL), options);
  const char* notice = sennit_compiled_model_notice(compiled, 0);
  CHECK(notice != NULL && strstr(notice, "bf16") != NULL);
  CHECK(sennit_compiled_model_notice(compiled, 1) == NULL);
  sennit_compiled_model_free(compiled);
  sennit_compile_options_free(options);
}
