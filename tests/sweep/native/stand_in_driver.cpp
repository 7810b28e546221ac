// Stands in for the CUDA driver in a replay: it answers from the list of allocations that the test gives it.
#include <cstdint>
#include <cstdio>
#include <map>

namespace {

struct Allocation {
  uint64_t size;
  unsigned memory_type;
  int device;
  uint64_t context;
};
std::map<uint64_t, Allocation> allocations;

constexpr uint64_t the_context = 0xc0de00;
int capability = 90;
int capture_status = 0;

template <class T>
int answer(T* result, T value) {
  *result = value;
  return 0;
}

}  // namespace

extern "C" {

void stand_in_allocate(uint64_t start, uint64_t size, unsigned memory_type, int device) {
  allocations[start] = {size, memory_type, device, the_context + static_cast<uint64_t>(device)};
}
void stand_in_free(uint64_t start) { allocations.erase(start); }
void stand_in_set_capturing(int status) { capture_status = status; }

int cuPointerGetAttributes(unsigned count, const int* attributes, void** answers, uint64_t pointer) {
  uint64_t start = 0;
  Allocation found{0, 0, -2, 0};
  if (auto next = allocations.upper_bound(pointer); next != allocations.begin()) {
    --next;
    if (pointer - next->first < next->second.size) std::tie(start, found) = *next;
  }
  for (unsigned i = 0; i < count; ++i) {
    if (attributes[i] == 1) answer(static_cast<uint64_t*>(answers[i]), found.context);
    if (attributes[i] == 2) answer(static_cast<unsigned*>(answers[i]), found.memory_type);
    if (attributes[i] == 8) answer(static_cast<unsigned*>(answers[i]), 0U);
    if (attributes[i] == 9) answer(static_cast<int*>(answers[i]), found.device);
    if (attributes[i] == 11) answer(static_cast<uint64_t*>(answers[i]), start);
    if (attributes[i] == 12) answer(static_cast<uint64_t*>(answers[i]), found.size);
  }
  return 0;
}

int cuPointerGetAttribute(uint64_t* /*device_pointer*/, int /*attribute*/, uint64_t pointer) {
  const int ordinal_attribute = 9;
  int device = -1;
  void* answers[] = {&device};
  cuPointerGetAttributes(1, &ordinal_attribute, answers, pointer);
  return device == 0 ? 0 : 1;
}

int cuCtxGetDevice(int* device) { return answer(device, 0); }
int cuCtxGetCurrent(uint64_t* context) { return answer(context, the_context); }
int cuStreamGetCtx(uint64_t /*stream*/, uint64_t* context) { return answer(context, the_context); }
int cuStreamIsCapturing(uint64_t /*stream*/, int* status) { return answer(status, capture_status); }
int cuDriverGetVersion(int* version) { return answer(version, 13000); }
int cuDeviceGetCount(int* count) { return answer(count, 1); }

int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  return answer(value, attribute == 75 ? capability / 10 : attribute == 76 ? capability % 10 : 0);
}

int cuDeviceGetName(char* name, int size, int /*device*/) {
  std::snprintf(name, static_cast<size_t>(size), "NVIDIA H100 80GB HBM3");
  return 0;
}
}
