// A batch of 0, from a slice past the end of the data.
#include <algorithm>

#include "example.hpp"

void describe_batch(cudnnTensorDescriptor_t images, int count) {
  const int dims[] = {count, 3, 360, 360};
  const int strides[] = {3 * 360 * 360, 360 * 360, 360, 1};
  check(cudnnSetTensorNdDescriptor(images, CUDNN_DATA_FLOAT, 4, dims, strides));
}

int main(int argc, char** argv) {
  const int samples = 64;
  const int batch = 32;
  cudnnTensorDescriptor_t images = new_tensor();
  for (int start = 0; start <= samples; start += batch) {
    const int count = std::min(batch, samples - start);
    if (count == 0 && is_fixed(argc, argv)) continue;
    describe_batch(images, count);
  }
  check(cudnnDestroyTensorDescriptor(images));
}
