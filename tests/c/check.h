/* The C tests, and their assertions. The first that fails ends the program. */
#pragma once

#include <sennit/sennit.h>

#include <stdbool.h>

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == SENNIT_OK)
#define FAILS(call, status, words) CHECK((call) == (status) && last_error_has(words))

void check(bool holds, const char* condition, const char* file, int line);
bool last_error_has(const char* words);
bool is_string(const char* actual, const char* expected);
/** A file of the working folder, in memory that the caller frees. */
void* read_file(const char* name, size_t* size);
/** A new tensor with a file's bytes. */
SennitTensor* read_tensor(const char* name, SennitElementType element, int64_t rows,
                          int64_t columns);
/** Whether two tensors have one type and agree: f32 to within 1e-4, and others exactly. */
bool agree(const SennitTensor* actual, const SennitTensor* expected);
/** Frees the model, which the compiled one must not need. */
SennitCompiledModel* compile_and_free(SennitModel* model, const SennitCompileOptions* options);
SennitModel* load_file(const char* name, const SennitLoadOptions* options);
SennitModel* load_source(const char* source, const SennitLoadOptions* options);

void test_element_types(void);
void test_info(void);
void test_graph_constants(void);
void test_shader_chain(void);
void test_custom_function(void);
void test_file_options(void);
void test_load_errors(void);
void test_run(void);
void test_data_dependent_shapes(void);
void test_threads(void);
void test_run_errors(void);
void test_stopping(void);
void test_saving(void);
