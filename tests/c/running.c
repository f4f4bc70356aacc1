/* Running: against ONNX Runtime's results, from many threads, and with ways to stop. */
#define _POSIX_C_SOURCE 200809L

#include "check.h"

#include <math.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

enum { rows = 6, input_columns = 8, output_columns = 4 };

/** The model, its input and ONNX Runtime's output. Each row is a sample of its own. */
typedef struct {
  SennitCompiledModel* compiled;
  SennitTensor* input;
  SennitTensor* expected;
} Dense;

static Dense open_dense(void) {
  SennitCompileOptions* options = NULL;
  OK(sennit_compile_options_create(&options));
  OK(sennit_compile_options_set_threads(options, 3));
  const Dense dense = {compile_and_free(load_file("dense.onnx", NULL), options),
                       read_tensor("x.f32", SENNIT_F32, rows, input_columns),
                       read_tensor("y.f32", SENNIT_F32, rows, output_columns)};
  sennit_compile_options_free(options);
  CHECK(sennit_compiled_model_threads(dense.compiled) == 3);
  return dense;
}

static void close_dense(Dense dense) {
  sennit_compiled_model_free(dense.compiled);
  sennit_tensor_free(dense.input);
  sennit_tensor_free(dense.expected);
}

static SennitTensor* borrow_rows(const SennitTensor* matrix, int64_t first, int64_t count) {
  const int64_t columns = sennit_tensor_shape(matrix)[1];
  float* data = (float*)sennit_tensor_data(matrix) + first * columns;
  SennitTensor* part = NULL;
  OK(sennit_tensor_borrow(SENNIT_F32, (int64_t[]){count, columns}, 2, data, &part));
  return part;
}

void test_run(void) {
  Dense dense = open_dense();
  OK(sennit_prepare(dense.compiled, &dense.input, 1, NULL));
  SennitTensor* made = NULL;
  OK(sennit_run(dense.compiled, &dense.input, 1, &made, 1, NULL));
  CHECK(agree(made, dense.expected));

  char memory[1 + sizeof(float) * rows * output_columns] = {0};
  SennitTensor* own = NULL;
  OK(sennit_tensor_borrow(SENNIT_F32, (int64_t[]){rows, output_columns}, 2, memory + 1, &own));
  OK(sennit_run(dense.compiled, &dense.input, 1, &own, 1, NULL));
  CHECK(sennit_tensor_data(own) == memory + 1 && agree(own, dense.expected));

  SennitExecution* execution = NULL;
  OK(sennit_execution_create(dense.compiled, &dense.input, 1, NULL, &execution));
  sennit_compiled_model_free(dense.compiled);
  dense.compiled = NULL;
  memset(memory, 0, sizeof memory);
  OK(sennit_execution_run(execution, &dense.input, 1, &own, 1, NULL));
  CHECK(sennit_tensor_data(own) == memory + 1 && agree(own, dense.expected));
  sennit_execution_free(execution);
  CHECK(agree(made, dense.expected));
  sennit_tensor_free(own);
  sennit_tensor_free(made);
  close_dense(dense);
}

void test_data_dependent_shapes(void) {
  SennitCompiledModel* compiled = compile_and_free(load_file("positives.onnx", NULL), NULL);
  SennitTensor* input = read_tensor("x.f32", SENNIT_F32, rows, input_columns);
  SennitTensor* some = NULL;
  OK(sennit_run(compiled, &input, 1, &some, 1, NULL));
  SennitTensor* expected =
      read_tensor("positives.i64", SENNIT_I64, 2, sennit_tensor_shape(some)[1]);
  CHECK(agree(some, expected));

  memset(sennit_tensor_data(input), 0, sennit_tensor_bytes(input));
  SennitTensor* none = NULL;
  OK(sennit_run(compiled, &input, 1, &none, 1, NULL));
  CHECK(sennit_tensor_rank(none) == 2 && sennit_tensor_shape(none)[1] == 0);
  FAILS(sennit_run(compiled, &input, 1, &some, 1, NULL), SENNIT_INVALID, "i64[2x0]");
  SennitExecution* execution = NULL;
  CHECK(sennit_execution_create(compiled, &input, 1, NULL, &execution) == SENNIT_UNSUPPORTED);
  sennit_tensor_free(input);
  sennit_tensor_free(some);
  sennit_tensor_free(none);
  sennit_tensor_free(expected);
  sennit_compiled_model_free(compiled);
}

typedef struct {
  const Dense* dense;
  int64_t index;
} Caller;

/** Half of the callers keep an execution. They have two shapes between them, and differing data. */
static void* call_often(void* argument) {
  const Caller* caller = argument;
  const SennitCompiledModel* compiled = caller->dense->compiled;
  const int64_t count = 1 + caller->index / 2;
  SennitTensor* input = borrow_rows(caller->dense->input, caller->index, count);
  SennitTensor* expected = borrow_rows(caller->dense->expected, caller->index, count);
  SennitExecution* execution = NULL;
  if (caller->index % 2 == 1) {
    OK(sennit_execution_create(compiled, &input, 1, NULL, &execution));
  }
  for (int round = 0; round < 200; ++round) {
    SennitTensor* output = NULL;
    OK(execution != NULL ? sennit_execution_run(execution, &input, 1, &output, 1, NULL)
                         : sennit_run(compiled, &input, 1, &output, 1, NULL));
    CHECK(agree(output, expected));
    sennit_tensor_free(output);
  }
  CHECK(is_string(sennit_last_error(), ""));
  FAILS(sennit_run(NULL, NULL, 0, NULL, 0, NULL), SENNIT_INVALID, "`compiled` is NULL");
  sennit_execution_free(execution);
  sennit_tensor_free(input);
  sennit_tensor_free(expected);
  return NULL;
}

void test_threads(void) {
  const Dense dense = open_dense();
  FAILS(sennit_model_load(NULL, NULL, &(SennitModel*){NULL}), SENNIT_INVALID, "`path`");
  Caller callers[4];
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) {
    callers[i] = (Caller){&dense, i};
    CHECK(pthread_create(&threads[i], NULL, call_often, &callers[i]) == 0);
  }
  for (int i = 0; i < 4; ++i) {
    CHECK(pthread_join(threads[i], NULL) == 0);
  }
  CHECK(last_error_has("`path`"));
  close_dense(dense);
}

void test_run_errors(void) {
  Dense dense = open_dense();
  const SennitCompiledModel* compiled = dense.compiled;
  SennitTensor* output = NULL;
  FAILS(sennit_run(compiled, NULL, 0, &output, 1, NULL), SENNIT_INVALID, "expected 1 inputs");
  FAILS(sennit_run(compiled, NULL, 1, &output, 1, NULL), SENNIT_INVALID, "`inputs` is NULL");
  FAILS(sennit_run(compiled, &output, 1, &output, 1, NULL), SENNIT_INVALID, "input 0 is NULL");
  FAILS(sennit_run(compiled, &dense.input, 1, NULL, 0, NULL), SENNIT_INVALID, "expected 1 outputs");
  FAILS(sennit_run(compiled, &dense.expected, 1, &output, 1, NULL), SENNIT_INVALID, "f32[6x4]");
  CHECK(output == NULL);

  OK(sennit_tensor_borrow(SENNIT_F32, (int64_t[]){0}, 1, NULL, &output));
  FAILS(sennit_run(compiled, &dense.input, 1, &output, 1, NULL), SENNIT_INVALID, "f32[0]");
  sennit_tensor_free(output);
  output = NULL;
  OK(sennit_run(compiled, &dense.input, 1, &output, 1, NULL));
  CHECK(agree(output, dense.expected));
  sennit_tensor_free(output);
  close_dense(dense);
}

static void* cancel_soon(void* cancellation) {
  nanosleep(&(struct timespec){0, 20000000}, NULL);
  sennit_cancellation_cancel(cancellation);
  return NULL;
}

void test_stopping(void) {
  SennitCompiledModel* compiled = compile_and_free(load_file("count.onnx", NULL), NULL);
  int64_t rounds = INT64_MAX;
  SennitTensor* input = NULL;
  SennitTensor* output = NULL;
  OK(sennit_tensor_borrow(SENNIT_I64, NULL, 0, &rounds, &input));

  SennitRunOptions* options = NULL;
  OK(sennit_run_options_create(&options));
  FAILS(sennit_run_options_set_timeout(options, NAN), SENNIT_INVALID, "not a number");
  OK(sennit_run_options_set_timeout(options, 0.02));
  FAILS(sennit_run(compiled, &input, 1, &output, 1, options), SENNIT_CANCELLED, "time limit");
  OK(sennit_run_options_set_timeout(options, INFINITY));

  SennitCancellation* cancellation = NULL;
  pthread_t thread;
  OK(sennit_cancellation_create(&cancellation));
  OK(sennit_run_options_set_cancellation(options, cancellation));
  CHECK(pthread_create(&thread, NULL, cancel_soon, cancellation) == 0);
  FAILS(sennit_run(compiled, &input, 1, &output, 1, options), SENNIT_CANCELLED, "cancelled");
  CHECK(pthread_join(thread, NULL) == 0 && output == NULL);

  sennit_cancellation_reset(cancellation);
  sennit_cancellation_free(cancellation);
  rounds = 3;
  OK(sennit_run(compiled, &input, 1, &output, 1, options));
  CHECK(*(float*)sennit_tensor_data(output) == 3);
  sennit_run_options_free(options);
  sennit_tensor_free(input);
  sennit_tensor_free(output);
  sennit_compiled_model_free(compiled);
}
