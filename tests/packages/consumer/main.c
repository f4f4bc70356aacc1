/* Runs a model on f32[1x3x16x16] from standard input, and writes its output's bytes. */
#include <sennit/sennit.h>

#include <stdio.h>

int main(int count, char** words) {
  static float pixels[3 * 16 * 16];
  const int64_t shape[] = {1, 3, 16, 16};
  if (count != 2 || fread(pixels, sizeof pixels, 1, stdin) != 1) {
    return 1;
  }
  SennitModel* model = NULL;
  SennitCompiledModel* compiled = NULL;
  SennitTensor* image = NULL;
  SennitTensor* scores = NULL;
  const int failed = sennit_model_load(words[1], NULL, &model) ||
                     sennit_compile(model, NULL, &compiled) ||
                     sennit_tensor_borrow(SENNIT_F32, shape, 4, pixels, &image) ||
                     sennit_run(compiled, &image, 1, &scores, 1, NULL);
  if (failed) {
    fprintf(stderr, "%s\n", sennit_last_error());
  } else {
    fwrite(sennit_tensor_data(scores), 1, sennit_tensor_bytes(scores), stdout);
  }
  sennit_tensor_free(scores);
  sennit_tensor_free(image);
  sennit_compiled_model_free(compiled);
  sennit_model_free(model);
  return failed;
}
