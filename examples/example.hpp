// What the examples share. Each makes one real mistake; with --fixed it follows the report's advice.
#pragma once

#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

inline bool is_fixed(int argc, char** argv) { return argc > 1 && std::string_view(argv[1]) == "--fixed"; }

// All that a program can say by itself.
inline void check(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::fprintf(stderr, "cuDNN error: %s\n", cudnnGetErrorString(status));
  std::exit(1);
}

inline cudnnHandle_t handle_or_skip() {
  int gpus = 0;
  if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) {
    std::puts("This example needs a GPU.");
    std::exit(77);
  }
  cudnnHandle_t handle = nullptr;
  check(cudnnCreate(&handle));
  return handle;
}

inline void* device_memory(size_t bytes) {
  void* memory = nullptr;
  if (cudaMalloc(&memory, bytes) != cudaSuccess || cudaMemset(memory, 0, bytes) != cudaSuccess) std::exit(2);
  return memory;
}

inline int finish_on_gpu() { return cudaDeviceSynchronize() == cudaSuccess ? 0 : 3; }

inline cudnnTensorDescriptor_t new_tensor() {
  cudnnTensorDescriptor_t descriptor = nullptr;
  check(cudnnCreateTensorDescriptor(&descriptor));
  return descriptor;
}
