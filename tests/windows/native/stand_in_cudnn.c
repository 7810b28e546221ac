// Stands in for NVIDIA's DLL: in cuDNN 7, and wherever a test needs a DLL that NVIDIA doesn't ship.
#include <stdint.h>
#include <stdlib.h>
#include <windows.h>

#define EXPORT __declspec(dllexport)

static const int bad_param = VERSION >= 90000 ? 2000 : 3;

static int create(void** object) {
  *object = HeapAlloc(GetProcessHeap(), 0, 1);
  return 0;
}

// NOLINTBEGIN(misc-unused-parameters): the signatures are cuDNN's
EXPORT size_t cudnnGetVersion(void) { return VERSION; }
EXPORT const char* cudnnGetErrorString(int status) {
  return status ? "CUDNN_STATUS_BAD_PARAM" : "CUDNN_STATUS_SUCCESS";
}
EXPORT int cudnnCreate(void** handle) { return create(handle); }
EXPORT int cudnnCreateTensorDescriptor(void** descriptor) { return create(descriptor); }
EXPORT int cudnnCreateConvolutionDescriptor(void** descriptor) { return create(descriptor); }
EXPORT int cudnnCreateActivationDescriptor(void** descriptor) { return create(descriptor); }

EXPORT int cudnnSetTensor4dDescriptor(void* descriptor, int format, int type, int n, int c, int h, int w) {
  return n > 0 && c > 0 && h > 0 && w > 0 ? 0 : bad_param;
}

EXPORT int cudnnSetConvolution2dDescriptor(void* descriptor, int pad_h, int pad_w, int u, int v,
                                           int dilation_h, int dilation_w, int mode, int type) {
  return u > 0 && v > 0 ? 0 : bad_param;
}

static double coefficient;

EXPORT int cudnnSetActivationDescriptor(void* descriptor, int mode, int nan, double value) {
  coefficient = value;
  return 0;
}

EXPORT int cudnnGetActivationDescriptor(void* descriptor, int* mode, int* nan, double* value) {
  *value = coefficient;
  return 0;
}

EXPORT int cudnnSetTensor(void* handle, void* descriptor, void* data, const void* value) { return 0; }

EXPORT int64_t cudnnSetBackdoorEx(int64_t a, int64_t b, int64_t c, int64_t d, int64_t e, int64_t f) {
  return a * 100000 + b * 10000 + c * 1000 + d * 100 + e * 10 + f;
}

// NOLINTEND(misc-unused-parameters)

#ifdef FROM_THE_FUTURE
EXPORT int cudnnTeleport(void) { return 0; }
EXPORT int cudnnTimeTravel(void) { return 0; }
#endif
