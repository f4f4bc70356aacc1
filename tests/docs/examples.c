/* Gives the C examples of the manual what they leave out. Each prints one number. */
#include <sennit/sennit.h>

#include <stdio.h>

static void classify(float* pixels) {
#include "manual/classify_in_c.inc"
}

static void draw_chain(float* pixels) {
  SennitTensor* weights = NULL;
  SennitModel* parts[2] = {NULL, NULL};
  SennitModel* model = NULL;
  sennit_tensor_borrow(SENNIT_F32, (int64_t[]){3, 3, 3, 3}, 4, pixels, &weights);
  sennit_model_load("graph.spv", NULL, &parts[0]);
#include "manual/chain_in_c.inc"

  SennitTensor* bias = NULL;
  SennitTensor* input = NULL;
  SennitTensor* picture = NULL;
  SennitCompiledModel* compiled = NULL;
  sennit_tensor_create(SENNIT_F32, (int64_t[]){3}, 1, &bias);
  sennit_compile_options_set_constant(options, 1, bias);
  sennit_tensor_borrow(SENNIT_F32, (int64_t[]){1, 3, 3, 3}, 4, pixels, &input);
  if (sennit_compile(model, options, &compiled) ||
      sennit_run(compiled, &input, 1, &picture, 1, NULL)) {
    fprintf(stderr, "%s\n", sennit_last_error());
  } else {
    const uint8_t* levels = sennit_tensor_data(picture);
    printf("%d\n", levels[sennit_tensor_bytes(picture) - 1]);
  }
  sennit_tensor_free(picture);
  sennit_tensor_free(input);
  sennit_tensor_free(bias);
  sennit_tensor_free(weights);
  sennit_compiled_model_free(compiled);
  sennit_compile_options_free(options);
  sennit_load_options_free(load);
  sennit_model_free(model);
  sennit_model_free(parts[1]);
  sennit_model_free(parts[0]);
}

static void stop(float* pixels) {
  SennitModel* model = NULL;
  SennitCompiledModel* compiled = NULL;
  SennitRunOptions* options = NULL;
  SennitCancellation* cancellation = NULL;
  SennitTensor* inputs[1] = {NULL};
  SennitTensor* outputs[1] = {NULL};
  sennit_model_load("resnet.onnx", NULL, &model);
  sennit_compile(model, NULL, &compiled);
  sennit_run_options_create(&options);
  sennit_cancellation_create(&cancellation);
  sennit_tensor_borrow(SENNIT_F32, (int64_t[]){1, 3, 224, 224}, 4, pixels, &inputs[0]);
#include "manual/stop_in_c.inc"

  printf("%d\n", sennit_run(compiled, inputs, 1, outputs, 1, options));
  sennit_tensor_free(outputs[0]);
  sennit_tensor_free(inputs[0]);
  sennit_cancellation_free(cancellation);
  sennit_run_options_free(options);
  sennit_compiled_model_free(compiled);
  sennit_model_free(model);
}

void run_c_examples(float* pixels) {
  classify(pixels);
  draw_chain(pixels);
  stop(pixels);
}
