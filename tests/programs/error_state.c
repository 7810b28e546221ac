/* Prints the error states that a program could find changed. argv[1] is the library that it is linked to. */
#define _GNU_SOURCE
#include <cudnn.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static void show_dlerror(const char* when) {
  const char* error = dlerror();
  printf("dlerror %s: %s\n", when, error != NULL ? error : "none");
}

static cudnnStatus_t fail(cudnnTensorDescriptor_t tensor, int batch) {
  const int dims[] = {batch, 1, 1};
  const int strides[] = {1, 1, 1};
  return cudnnSetTensorNdDescriptor(tensor, CUDNN_DATA_FLOAT, 3, dims, strides);
}

#if CUDNN_MAJOR >= 9
static void show_last_error(const char* when, size_t size) {
  char text[256];
  memset(text, '#', sizeof text);
  cudnnGetLastErrorString(text, size);
  printf("last error %s: ", when);
  for (int i = 0; i < 60; ++i) putchar(text[i] != '\0' ? text[i] : '0');
  putchar('\n');
}

static void show_last_errors(cudnnTensorDescriptor_t tensor) {
  show_last_error("after a failure", 256);
  show_last_error("read again", 256);
  fail(tensor, 0);
  show_last_error("cut short", 5);
  show_last_error("after that", 256);
  fail(tensor, 0);
  show_last_error("into no room", 0);
  show_last_error("after that", 256);
  fail(tensor, 0);
  fail(tensor, 1);
  cudnnSetStream(NULL, NULL);
  show_last_error("left over", 256);
  fail(tensor, 0);
  cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_INT64, 1, 1, 1, 1);
  show_last_error("of the later failure", 256);
}
#endif

int main(int argc, char** argv) {
  (void)argc;
  void* library = dlopen(argv[1], RTLD_NOW);
  printf("found %d\n", dlsym(library, "cudnnSetTensor4dDescriptor") != NULL);
  show_dlerror("after a hit");
  printf("found %d\n", dlsym(library, "cudnnNoSuchFunction") != NULL);
  show_dlerror("after a miss");
  printf("found %d\n", dlsym(library, "cudnnSetRNNDescriptor_v5") != NULL);
  show_dlerror("after a name that only cuDNN 7 has");

  cudnnTensorDescriptor_t tensor = NULL;
  dlopen("libnot-there.so", RTLD_NOW);
  cudnnCreateTensorDescriptor(&tensor);
  show_dlerror("across the first call");
  fail(tensor, 1);
  dlopen("libnot-there.so", RTLD_NOW);
  fail(tensor, 0);
  show_dlerror("across a report");
  show_dlerror("read again");
#if CUDNN_MAJOR >= 9
  show_last_errors(tensor);
#endif
  return 0;
}
