/* Saving a model, and running the file. */
#include "check.h"

#include <stddef.h>

void test_saving(void) {
  SennitTensor* input = read_tensor("x.f32", SENNIT_F32, 6, 8);
  SennitTensor* expected = read_tensor("y.f32", SENNIT_F32, 6, 4);
  SennitModel* model = load_file("dense.onnx", NULL);
  CHECK(sennit_model_saved_version(model) == 0);
  SennitCompiledModel* compiled = compile_and_free(model, NULL);
  FAILS(sennit_save(compiled, "dense.sennit", NULL, NULL), SENNIT_INVALID, "has open sizes");

  SennitSaveOptions* options = NULL;
  const int64_t least[] = {1, 8};
  const int64_t most[] = {4, 8};
  OK(sennit_save_options_create(&options));
  FAILS(sennit_save_options_set_shape(options, 1, "x", least, most, 2), SENNIT_INVALID, "group");
  OK(sennit_save_options_set_shape(options, 0, "x", least, most, 2));
  OK(sennit_save_options_add_example(options, &input, 1));
  OK(sennit_save_options_add_target(options, "host"));
  OK(sennit_save_options_add_threads(options, 2));
  OK(sennit_save_options_set_largest_size(options, 10));
  OK(sennit_save(compiled, "dense.sennit", options, NULL));
  sennit_save_options_free(options);

  model = load_file("dense.sennit", NULL);
  CHECK(sennit_model_saved_version(model) == 1);
  CHECK(is_string(sennit_model_metadata(model, "task"), "classify"));
  SennitCompiledModel* saved = compile_and_free(model, NULL);
  CHECK(is_string(sennit_compiled_model_target(saved), sennit_compiled_model_target(compiled)));
  sennit_compiled_model_free(compiled);

  SennitExecution* execution = NULL;
  SennitTensor* output = NULL;
  OK(sennit_execution_create(saved, &input, 1, NULL, &execution));
  SennitTensor* five = NULL;
  OK(sennit_tensor_create(SENNIT_F32, (int64_t[]){5, 8}, 2, &five));
  FAILS(sennit_run(saved, &five, 1, &output, 1, NULL), SENNIT_INVALID, "f32[1..4x8] or f32[6x8]");
  sennit_compiled_model_free(saved);
  OK(sennit_execution_run(execution, &input, 1, &output, 1, NULL));
  CHECK(agree(output, expected));

  SennitLoadOptions* wary = NULL;
  OK(sennit_load_options_create(&wary));
  OK(sennit_load_options_set_allow_saved(wary, 0));
  FAILS(sennit_model_load("dense.sennit", wary, &model), SENNIT_INVALID, "machine code");
  sennit_load_options_free(wary);
  sennit_execution_free(execution);
  sennit_tensor_free(five);
  sennit_tensor_free(output);
  sennit_tensor_free(expected);
  sennit_tensor_free(input);
}
