// An output buffer for the last time step alone. cuDNN writes all ten, and returns success.
#include "lstm.hpp"

int main(int argc, char** argv) {
  const int steps_allocated = is_fixed(argc, argv) ? steps : 1;
  run_lstm(CUDNN_RNN_PADDED_IO_ENABLED, half_bytes * steps_allocated * batch * hidden_size);
  return finish_on_gpu();
}
