// Stands in for cuDNN where there is no GPU. It knows nothing: each call is handed to the test that replays a
// recording.
#include <cstdint>
#include <type_traits>

namespace {

using Hook = uint64_t (*)(const char* function, const uint64_t* arguments);
Hook hook = nullptr;

template <class T>
uint64_t word(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return 0;  // no recorded answer depends on one
  } else {
    return (uint64_t)value;  // NOLINT(google-readability-casting): a pointer or an integer
  }
}

template <class Result>
struct Forward {
  const char* function;

  template <class... T>
  Result operator()(T... values) const {
    const uint64_t words[] = {word(values)..., 0};
    return (Result)hook(function, words);  // NOLINT(google-readability-casting,performance-no-int-to-ptr)
  }
};

}  // namespace

extern "C" void set_stand_in_hook(Hook new_hook) { hook = new_hook; }

#define CUDNN_FUNCTION(name, in7, in8, in9, Result, parameters, arguments) \
  extern "C" Result name parameters { return Forward<Result>{#name} arguments; }
#include "api/generated/functions.inc"
