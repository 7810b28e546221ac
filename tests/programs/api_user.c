/* Uses every function of cudnn_explain.h. */
#include <cudnn.h>
#include <cudnn_explain.h>
#include <stdio.h>

static void count(const cudnn_explain_finding* finding, void* calls) {
  printf("callback %d: %s %s shown %d\n", ++*(int*)calls, finding->severity, finding->rule,
         finding->is_shown);
}

static void show_last(const char* when) {
  const char* last = cudnn_explain_last();
  printf("last %s: %.*s\n", when, last != NULL ? (int)strcspn(last, "\n") : 4, last != NULL ? last : "none");
}

static void set_batch(cudnnTensorDescriptor_t tensor, int batch) {
  cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, batch, 1, 1, 1);
}

int main(void) {
  printf("active %d\n", cudnn_explain_is_active());
  int calls = 0;
  cudnn_explain_set_callback(count, &calls);
  cudnnTensorDescriptor_t tensor = NULL;
  cudnnCreateTensorDescriptor(&tensor);
  cudnn_explain_set_name(tensor, "logits {\"x\"}\n\xff");
  show_last("at first");

  cudnn_explain_begin_expected_failures();
  set_batch(tensor, -1);
  cudnn_explain_end_expected_failures();
  show_last("in the scope");

  for (int i = 0; i < 2; ++i) set_batch(tensor, 0);
  show_last("after a repeat");
  cudnn_explain_flush();
  cudnn_explain_set_callback(NULL, NULL);
  size_t bytes = 0;
  cudnnGetTensorSizeInBytes(tensor, &bytes);
  return 0;
}
