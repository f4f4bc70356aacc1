/* Sennit's C ABI, for C99 and later and for other languages' bindings.
 *
 *   SennitModel* model = NULL;
 *   SennitCompiledModel* compiled = NULL;
 *   SennitTensor* scores = NULL;
 *   if (sennit_model_load("resnet.onnx", NULL, &model) != SENNIT_OK ||
 *       sennit_compile(model, NULL, &compiled) != SENNIT_OK ||
 *       sennit_run(compiled, &image, 1, &scores, 1, NULL) != SENNIT_OK) {
 *     fprintf(stderr, "%s\n", sennit_last_error());
 *   }
 *
 * Handles are opaque and no structure is public, so later versions only add functions and
 * constants. These rules hold throughout:
 *
 * - A function that makes a handle stores it through its last parameter, or NULL if it fails.
 * - Each such handle is freed once, by its `_free`, which accepts NULL. The order is free: a handle
 *   keeps alive what it needs of others.
 * - Strings and arrays that go in are copied. Those that come out last as long as their handle.
 * - NULL in place of options means the defaults. Any other NULL handle is SENNIT_INVALID, or gives
 *   0, -1 or NULL where a function returns no status.
 * - Threads may share a handle that they pass as `const`.
 */
#pragma once

#include <sennit/export.h>

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Errors */

/** Treat a value that is not listed here as a failure too. */
typedef int32_t SennitStatus;
enum {
  SENNIT_OK = 0,
  SENNIT_INVALID = 2,     /**< Wrong usage, or a model or input that breaks its format's rules. */
  SENNIT_UNSUPPORTED = 3, /**< A valid model that Sennit cannot run. */
  SENNIT_RESOURCE = 4,    /**< Out of memory, or a device failure. */
  SENNIT_CANCELLED = 5,   /**< The caller stopped the run, or its time ran out. */
  SENNIT_INTERNAL = 70    /**< A bug in Sennit. */
};

/** The message of this thread's latest failure, or "". It lasts until the thread's next one. */
SENNIT_API const char* sennit_last_error(void);
/** Such as "0.1.0". */
SENNIT_API const char* sennit_version(void);

/* Tensors */

/** 0 is no type. A boolean takes one byte, which holds 0 or 1. */
typedef int32_t SennitElementType;
enum {
  SENNIT_BOOL = 1,
  SENNIT_I8 = 2,
  SENNIT_U8 = 3,
  SENNIT_I16 = 4,
  SENNIT_U16 = 5,
  SENNIT_I32 = 6,
  SENNIT_U32 = 7,
  SENNIT_I64 = 8,
  SENNIT_U64 = 9,
  SENNIT_F16 = 10,
  SENNIT_BF16 = 11,
  SENNIT_F32 = 12,
  SENNIT_F64 = 13,
  SENNIT_F8E4M3 = 14,
  SENNIT_F8E5M2 = 15
};

/** "bool", "i8", "f32" and so on, or NULL for what is no type. */
SENNIT_API const char* sennit_element_name(SennitElementType element);
SENNIT_API size_t sennit_element_size(SennitElementType element);

/** A row-major array. */
typedef struct SennitTensor SennitTensor;

/** Allocates zeroed elements. */
SENNIT_API SennitStatus sennit_tensor_create(SennitElementType element, const int64_t* shape,
                                             size_t rank, SennitTensor** tensor);
/** Uses `data` where it is, at any alignment. It must last through each call that reads it. */
SENNIT_API SennitStatus sennit_tensor_borrow(SennitElementType element, const int64_t* shape,
                                             size_t rank, void* data, SennitTensor** tensor);
/** Gathers elements into a new tensor. `data` is the first, and `byte_strides` has the distance
 *  between neighbours along each axis, which may be zero or negative. NULL means row-major. */
SENNIT_API SennitStatus sennit_tensor_copy(SennitElementType element, const int64_t* shape,
                                           size_t rank, const void* data,
                                           const int64_t* byte_strides, SennitTensor** tensor);
SENNIT_API void sennit_tensor_free(SennitTensor* tensor);

SENNIT_API SennitElementType sennit_tensor_element(const SennitTensor* tensor);
SENNIT_API size_t sennit_tensor_rank(const SennitTensor* tensor);
SENNIT_API const int64_t* sennit_tensor_shape(const SennitTensor* tensor);
SENNIT_API size_t sennit_tensor_bytes(const SennitTensor* tensor);
SENNIT_API void* sennit_tensor_data(const SennitTensor* tensor);

/* Loading */

/** What a model's file leaves open. A binding goes by "BINDING", "SET.BINDING" or its name. */
typedef struct SennitLoadOptions SennitLoadOptions;

typedef int32_t SennitFilter;
enum { SENNIT_FILTER_NEAREST = 0, SENNIT_FILTER_LINEAR = 1 };

typedef int32_t SennitEdge;
enum {
  SENNIT_EDGE_CLAMP = 0,
  SENNIT_EDGE_REPEAT = 1,
  SENNIT_EDGE_MIRROR = 2,
  SENNIT_EDGE_BORDER = 3
};

SENNIT_API SennitStatus sennit_load_options_create(SennitLoadOptions** options);
SENNIT_API void sennit_load_options_free(SennitLoadOptions* options);

/** The SPIR-V entry point. Compiling needs it when the module has several. */
SENNIT_API SennitStatus sennit_load_options_set_entry_point(SennitLoadOptions* options,
                                                            const char* name);
/** A SPIR-V specialization constant. `value` points to a boolean, an integer, an f32 or an f64,
 *  which must fit the type that the module declares. */
SENNIT_API SennitStatus sennit_load_options_set_specialization(SennitLoadOptions* options,
                                                               uint32_t id,
                                                               SennitElementType element,
                                                               const void* value);
/** A shader's workgroup counts. Compiling needs them. */
SENNIT_API SennitStatus sennit_load_options_set_groups(SennitLoadOptions* options, uint32_t x,
                                                       uint32_t y, uint32_t z);
/** A shader's push constant, by member name or index, with a value for each component. */
SENNIT_API SennitStatus sennit_load_options_set_push(SennitLoadOptions* options, const char* member,
                                                     SennitElementType element, const void* values,
                                                     size_t count);
/** A shader's writable binding that starts as zeros, and so is no input of the model. */
SENNIT_API SennitStatus sennit_load_options_set_output(SennitLoadOptions* options,
                                                       const char* binding,
                                                       SennitElementType element,
                                                       const int64_t* shape, size_t rank);
SENNIT_API SennitStatus sennit_load_options_set_sampler(SennitLoadOptions* options,
                                                        const char* binding, SennitFilter filter,
                                                        SennitEdge edge);
/** A shader's `gl_SubgroupSize`: 4, 8, 16 or 32. */
SENNIT_API SennitStatus sennit_load_options_set_subgroup_size(SennitLoadOptions* options,
                                                              int32_t size);
/** An ONNX custom operator, "Name" or "domain.Name", as GLSL that defines the function `Name`. */
SENNIT_API SennitStatus sennit_load_options_set_function(SennitLoadOptions* options,
                                                         const char* name, const char* source);
/** Where a GLSL shader's `#include` may look, beside the shader's own folder. */
SENNIT_API SennitStatus sennit_load_options_add_include_folder(SennitLoadOptions* options,
                                                               const char* folder);
/** The content of ONNX external data, in place of the file at `location`. It must last until the
 *  model is loaded, which copies it. */
SENNIT_API SennitStatus sennit_load_options_set_external_data(SennitLoadOptions* options,
                                                              const char* location,
                                                              const void* bytes, size_t size);
/** Unless `map` is 0, the model's files are mapped in place of being copied. Nobody may then write
 *  to them or truncate them while the model lives. */
SENNIT_API SennitStatus sennit_load_options_set_map(SennitLoadOptions* options, int32_t map);
/** A saved model holds machine code, which runs with all the rights of the process. With 0 such a
 *  file is refused, as it should be if it comes from others. */
SENNIT_API SennitStatus sennit_load_options_set_allow_saved(SennitLoadOptions* options,
                                                            int32_t allow);

/** A parsed network or shader, or a saved model. libsennit_runtime loads only the last. */
typedef struct SennitModel SennitModel;

/** Tells the format by the content. */
SENNIT_API SennitStatus sennit_model_load(const char* path, const SennitLoadOptions* options,
                                          SennitModel** model);
/** `name` stands for the file in messages, and may be NULL. */
SENNIT_API SennitStatus sennit_model_from_bytes(const void* bytes, size_t size, const char* name,
                                                const SennitLoadOptions* options,
                                                SennitModel** model);
/** Models that run one after the other, as one graph. Output i of each is input i of the next. */
SENNIT_API SennitStatus sennit_model_chain(SennitModel* const* models, size_t count,
                                           SennitModel** chain);
SENNIT_API void sennit_model_free(SennitModel* model);

/* What a model declares. A function that takes an index gives NULL past the end. */

/** An input, output or graph constant. It belongs to its model. */
typedef struct SennitTensorInfo SennitTensorInfo;

/** "onnx", "spirv-graph", "tosa", "vgf", "shader" or "chain". A saved model tells what it was
 *  compiled from. */
SENNIT_API const char* sennit_model_format(const SennitModel* model);
/** The format version of a saved model, and 0 for any other. */
SENNIT_API int32_t sennit_model_saved_version(const SennitModel* model);
SENNIT_API size_t sennit_model_input_count(const SennitModel* model);
SENNIT_API const SennitTensorInfo* sennit_model_input(const SennitModel* model, size_t index);
SENNIT_API size_t sennit_model_output_count(const SennitModel* model);
SENNIT_API const SennitTensorInfo* sennit_model_output(const SennitModel* model, size_t index);
/** The graph constants that compiling needs, by rising id. `id` receives it, and may be NULL. */
SENNIT_API const SennitTensorInfo* sennit_model_constant(const SennitModel* model, size_t index,
                                                         uint32_t* id);
SENNIT_API const char* sennit_model_entry_point(const SennitModel* model, size_t index);
SENNIT_API const char* sennit_model_unsupported_operator(const SennitModel* model, size_t index);
SENNIT_API const char* sennit_model_metadata_key(const SennitModel* model, size_t index);
/** NULL if the model has no such key. */
SENNIT_API const char* sennit_model_metadata(const SennitModel* model, const char* key);

SENNIT_API const char* sennit_tensor_info_name(const SennitTensorInfo* info);
SENNIT_API SennitElementType sennit_tensor_info_element(const SennitTensorInfo* info);
/** -1 if not even the rank is declared. */
SENNIT_API int64_t sennit_tensor_info_rank(const SennitTensorInfo* info);
/** -1 if the size is open, or there is no such axis. */
SENNIT_API int64_t sennit_tensor_info_size(const SennitTensorInfo* info, size_t axis);
/** The name of an open size, such as "batch", or else NULL. */
SENNIT_API const char* sennit_tensor_info_symbol(const SennitTensorInfo* info, size_t axis);

/* Compiling */

typedef struct SennitCompileOptions SennitCompileOptions;

SENNIT_API SennitStatus sennit_compile_options_create(SennitCompileOptions** options);
SENNIT_API void sennit_compile_options_free(SennitCompileOptions* options);

/** "cpu", the default, "vulkan" or "vulkan:N". */
SENNIT_API SennitStatus sennit_compile_options_set_device(SennitCompileOptions* options,
                                                          const char* device);
/** The threads of one run. 0, the default, takes `SENNIT_THREADS` or else the usable cores. */
SENNIT_API SennitStatus sennit_compile_options_set_threads(SennitCompileOptions* options,
                                                           int32_t threads);
/** SENNIT_F32, SENNIT_BF16 or SENNIT_F16. The default is what the model says. */
SENNIT_API SennitStatus sennit_compile_options_set_precision(SennitCompileOptions* options,
                                                             SennitElementType precision);
/** "host", the default, "avx2", "avx512", "zen4", "neon" or "neon-dotprod". Of a saved model's
 *  targets, "host" takes the best that can run. */
SENNIT_API SennitStatus sennit_compile_options_set_target(SennitCompileOptions* options,
                                                          const char* target);
/** "channels-last", the default, or "blocked16". */
SENNIT_API SennitStatus sennit_compile_options_set_layout(SennitCompileOptions* options,
                                                          const char* layout);
/** Switches one optimization off, such as "winograd". */
SENNIT_API SennitStatus sennit_compile_options_disable(SennitCompileOptions* options,
                                                       const char* optimization);
/** A seed for the random operators that have none of their own. */
SENNIT_API SennitStatus sennit_compile_options_set_seed(SennitCompileOptions* options,
                                                        uint64_t seed);
/** A graph constant. `sennit_compile` copies its elements. */
SENNIT_API SennitStatus sennit_compile_options_set_constant(SennitCompileOptions* options,
                                                            uint32_t id, const SennitTensor* value);

/** A model's machine code and packed weights, for every shape that it has met. */
typedef struct SennitCompiledModel SennitCompiledModel;

SENNIT_API SennitStatus sennit_compile(const SennitModel* model,
                                       const SennitCompileOptions* options,
                                       SennitCompiledModel** compiled);
SENNIT_API void sennit_compiled_model_free(SennitCompiledModel* compiled);

SENNIT_API int32_t sennit_compiled_model_threads(const SennitCompiledModel* compiled);
/** The target or the device that its code is for. */
SENNIT_API const char* sennit_compiled_model_target(const SennitCompiledModel* compiled);
/** What the caller should know, such as a precision that the device lacks. NULL past the end. */
SENNIT_API const char* sennit_compiled_model_notice(const SennitCompiledModel* compiled,
                                                    size_t index);

/* Stopping. A call that is stopped gives SENNIT_CANCELLED, and leaves every handle usable. */

/** A flag that stops every run that was given it. */
typedef struct SennitCancellation SennitCancellation;

SENNIT_API SennitStatus sennit_cancellation_create(SennitCancellation** cancellation);
SENNIT_API void sennit_cancellation_free(SennitCancellation* cancellation);
/** Any thread may call it at any time, and so may a signal handler. */
SENNIT_API void sennit_cancellation_cancel(SennitCancellation* cancellation);
/** Until this is called, later runs stop at once too. */
SENNIT_API void sennit_cancellation_reset(SennitCancellation* cancellation);

typedef struct SennitRunOptions SennitRunOptions;

SENNIT_API SennitStatus sennit_run_options_create(SennitRunOptions** options);
SENNIT_API void sennit_run_options_free(SennitRunOptions* options);

/** Counts from the start of each call, and includes compiling. The default is INFINITY. */
SENNIT_API SennitStatus sennit_run_options_set_timeout(SennitRunOptions* options, double seconds);
/** NULL means none, which is the default. */
SENNIT_API SennitStatus sennit_run_options_set_cancellation(SennitRunOptions* options,
                                                            const SennitCancellation* cancellation);

/* Running. Tensors are in the order of the model's inputs and outputs. */

/** Compiles for these inputs' types ahead of their first run. Their elements are not read. */
SENNIT_API SennitStatus sennit_prepare(const SennitCompiledModel* compiled,
                                       SennitTensor* const* inputs, size_t input_count,
                                       const SennitRunOptions* options);

/** Runs once. Threads that call it at the same time share the weights, and each has its own arena.
 *
 *  Each NULL in `outputs` is replaced by a new tensor, which the caller frees; this serves shapes
 *  that depend on data too. Any other entry must have the result's type and overlap no
 *  other tensor, and is written in place. After a failure, the NULLs remain and the others hold
 *  anything. */
SENNIT_API SennitStatus sennit_run(const SennitCompiledModel* compiled, SennitTensor* const* inputs,
                                   size_t input_count, SennitTensor** outputs, size_t output_count,
                                   const SennitRunOptions* options);

/** An arena that the caller keeps, for one set of input types and one thread at a time. */
typedef struct SennitExecution SennitExecution;

/** Reads only the inputs' types. SENNIT_UNSUPPORTED if shapes or branches depend on data. */
SENNIT_API SennitStatus sennit_execution_create(const SennitCompiledModel* compiled,
                                                SennitTensor* const* inputs, size_t input_count,
                                                const SennitRunOptions* options,
                                                SennitExecution** execution);
SENNIT_API void sennit_execution_free(SennitExecution* execution);
/** Like `sennit_run`, but after the first call it allocates nothing if every output is given. */
SENNIT_API SennitStatus sennit_execution_run(SennitExecution* execution,
                                             SennitTensor* const* inputs, size_t input_count,
                                             SennitTensor** outputs, size_t output_count,
                                             const SennitRunOptions* options);

/* Saving. The file loads like any model, and runs without the compiler. */

typedef struct SennitSaveOptions SennitSaveOptions;

SENNIT_API SennitStatus sennit_save_options_create(SennitSaveOptions** options);
SENNIT_API void sennit_save_options_free(SennitSaveOptions* options);

/** The default is the compiled model's own target. */
SENNIT_API SennitStatus sennit_save_options_add_target(SennitSaveOptions* options,
                                                       const char* target);
/** The least and the greatest size of each of an input's axes. Shapes of one `group` occur
 *  together, and groups count from 0. */
SENNIT_API SennitStatus sennit_save_options_set_shape(SennitSaveOptions* options, size_t group,
                                                      const char* input, const int64_t* least,
                                                      const int64_t* most, size_t rank);
/** The inputs of a run that the file must serve. They are copied. */
SENNIT_API SennitStatus sennit_save_options_add_example(SennitSaveOptions* options,
                                                        SennitTensor* const* inputs, size_t count);
/** A number of threads to divide the work for. The default is 1, 4, 16 and the model's own. */
SENNIT_API SennitStatus sennit_save_options_add_threads(SennitSaveOptions* options,
                                                        int32_t threads);
/** Bounds a size or a number of rounds that the model computes from its data. The default is 4096.
 */
SENNIT_API SennitStatus sennit_save_options_set_largest_size(SennitSaveOptions* options,
                                                             int64_t size);

/** The file appears whole or not at all. */
SENNIT_API SennitStatus sennit_save(const SennitCompiledModel* compiled, const char* path,
                                    const SennitSaveOptions* options,
                                    const SennitRunOptions* limits);

#ifdef __cplusplus
}
#endif
