/* Stands in for a release of cuDNN that we don't support. -DRELEASE is its cudnnGetVersion. */
#include <stddef.h>

size_t cudnnGetVersion(void) { return RELEASE; }
int cudnnSetStream(void* handle, void* stream) { return handle == stream ? 42 : 0; }
