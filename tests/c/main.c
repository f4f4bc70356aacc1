/* Runs the test that the argument names, and holds what the tests share. */
#include "check.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void check(bool holds, const char* condition, const char* file, int line) {
  if (!holds) {
    fprintf(stderr, "%s:%d: %s\nlast error: %s\n", file, line, condition, sennit_last_error());
    exit(EXIT_FAILURE);
  }
}

bool last_error_has(const char* words) {
  return strstr(sennit_last_error(), words) != NULL;
}

bool is_string(const char* actual, const char* expected) {
  return actual != NULL && strcmp(actual, expected) == 0;
}

void* read_file(const char* name, size_t* size) {
  FILE* file = fopen(name, "rb");
  CHECK(file != NULL && fseek(file, 0, SEEK_END) == 0);
  *size = (size_t)ftell(file);
  rewind(file);
  void* bytes = malloc(*size + 1);
  CHECK(bytes != NULL && fread(bytes, 1, *size, file) == *size);
  fclose(file);
  return bytes;
}

SennitTensor* read_tensor(const char* name, SennitElementType element, int64_t rows,
                          int64_t columns) {
  size_t size = 0;
  void* bytes = read_file(name, &size);
  CHECK(size == (size_t)(rows * columns) * sennit_element_size(element));
  SennitTensor* tensor = NULL;
  OK(sennit_tensor_copy(element, (int64_t[]){rows, columns}, 2, bytes, NULL, &tensor));
  free(bytes);
  return tensor;
}

bool agree(const SennitTensor* actual, const SennitTensor* expected) {
  const size_t rank = sennit_tensor_rank(expected);
  const size_t bytes = sennit_tensor_bytes(expected);
  if (sennit_tensor_element(actual) != sennit_tensor_element(expected) ||
      sennit_tensor_rank(actual) != rank ||
      memcmp(sennit_tensor_shape(actual), sennit_tensor_shape(expected), rank * sizeof(int64_t))) {
    return false;
  }
  const char* actual_bytes = sennit_tensor_data(actual);
  const float* wanted = sennit_tensor_data(expected);
  if (sennit_tensor_element(expected) != SENNIT_F32) {
    return memcmp(actual_bytes, wanted, bytes) == 0;
  }
  for (size_t i = 0; i < bytes / sizeof(float); ++i) {
    float value;
    memcpy(&value, actual_bytes + i * sizeof value, sizeof value);
    if (!(fabsf(value - wanted[i]) <= 1e-4F)) {
      return false;
    }
  }
  return true;
}

SennitCompiledModel* compile_and_free(SennitModel* model, const SennitCompileOptions* options) {
  SennitCompiledModel* compiled = NULL;
  OK(sennit_compile(model, options, &compiled));
  sennit_model_free(model);
  return compiled;
}

SennitModel* load_file(const char* name, const SennitLoadOptions* options) {
  SennitModel* model = NULL;
  OK(sennit_model_load(name, options, &model));
  return model;
}

SennitModel* load_source(const char* source, const SennitLoadOptions* options) {
  SennitModel* model = NULL;
  OK(sennit_model_from_bytes(source, strlen(source), NULL, options, &model));
  return model;
}

static const struct {
  const char* name;
  void (*run)(void);
} tests[] = {
    {"element_types", test_element_types},
    {"info", test_info},
    {"graph_constants", test_graph_constants},
    {"shader_chain", test_shader_chain},
    {"custom_function", test_custom_function},
    {"file_options", test_file_options},
    {"load_errors", test_load_errors},
    {"run", test_run},
    {"data_dependent_shapes", test_data_dependent_shapes},
    {"threads", test_threads},
    {"run_errors", test_run_errors},
    {"stopping", test_stopping},
    {"saving", test_saving},
};

int main(int count, char** words) {
  for (size_t i = 0; count == 2 && i < sizeof tests / sizeof *tests; ++i) {
    if (is_string(words[1], tests[i].name)) {
      tests[i].run();
      return EXIT_SUCCESS;
    }
  }
  fputs("usage: c_tests TEST\n", stderr);
  return EXIT_FAILURE;
}
