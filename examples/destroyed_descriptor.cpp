// A class that owns a descriptor is passed by value, and the copy's destructor destroys it.
#include "example.hpp"

struct Shape {
  cudnnTensorDescriptor_t descriptor = new_tensor();
  ~Shape() { cudnnDestroyTensorDescriptor(descriptor); }
};

void describe(const Shape& shape) {
  check(cudnnSetTensor4dDescriptor(shape.descriptor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 5, 5, 9, 9));
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the mistake
void describe_copy(Shape shape) { describe(shape); }

int main(int argc, char** argv) {
  const Shape shape;
  is_fixed(argc, argv) ? describe(shape) : describe_copy(shape);
  size_t bytes = 0;
  check(cudnnGetTensorSizeInBytes(shape.descriptor, &bytes));
  std::printf("%zu bytes\n", bytes);
}
