#include "repro/helpers.hpp"

namespace explain::repro {
namespace {

constexpr const char* includes = R"cpp(#include <cudnn.h>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#define CHECK(call)                                                           \
                                         if (int failure = (call)) {                                                 \
                                           std::printf("the set-up failed with %d at line %d\n", failure, __LINE__); \
                                           std::exit(2);                                                             \
                                         }
)cpp";

struct Helper {
  const char* mention;
  const char* source;
};

constexpr Helper helpers[] = {
    {"array<", R"cpp(
       // Zeros follow the values, in case a count is too large.
       template <class T>
       T* array(std::initializer_list<T> values) {
         void* copy = std::calloc(values.size() + 4096, sizeof(T));
         if (values.size() > 0) std::memcpy(copy, values.begin(), values.size() * sizeof(T));
         return static_cast<T*>(copy);
       }
     )cpp"},
    {"_zeros(", R"cpp(
       // Passes for a pointer of any type.
       struct Memory {
         void* address;
         template <class T>
         operator T*() const {
           return (T*)address;
         }
       };
     )cpp"},
    {"host_zeros(", R"cpp(
       Memory host_zeros(size_t bytes = 1 << 24) { return {std::calloc(bytes, 1)}; }
     )cpp"},
    {"device_zeros(", R"cpp(
       Memory device_zeros(size_t bytes, size_t offset = 0) {
         void* start = nullptr;
         CHECK(cudaMalloc(&start, offset + bytes));
         CHECK(cudaMemset(start, 0, offset + bytes));
         return {static_cast<char*>(start) + offset};
       }
     )cpp"},
    {"new_stream(", R"cpp(
       cudaStream_t new_stream() {
         cudaStream_t stream;
         CHECK(cudaStreamCreate(&stream));
         return stream;
       }
     )cpp"},
    {"new_cuda_graph(", R"cpp(
       cudaGraph_t new_cuda_graph() {
         cudaGraph_t graph;
         CHECK(cudaGraphCreate(&graph, 0));
         return graph;
       }
     )cpp"},
    {"empty_descriptors(", R"cpp(
       cudnnBackendDescriptor_t* empty_descriptors(cudnnBackendDescriptorType_t type, int64_t count) {
         cudnnBackendDescriptor_t* descriptors = new cudnnBackendDescriptor_t[count];
         for (int64_t i = 0; i < count; ++i) CHECK(cudnnBackendCreateDescriptor(type, &descriptors[i]));
         return descriptors;
       }
     )cpp"},
    {"read_out(", R"cpp(
       // One of the descriptors that an attribute holds, such as the third result of the heuristics.
       cudnnBackendDescriptor_t read_out(cudnnBackendDescriptor_t from, cudnnBackendAttributeName_t attribute,
                                         int64_t index, cudnnBackendDescriptorType_t type) {
         int64_t count = 0;
         if (cudnnBackendGetAttribute(from, attribute, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &count, nullptr) ||
             count <= index) {
           count = index + 1;
         }
         cudnnBackendDescriptor_t* found = new cudnnBackendDescriptor_t[count];
         for (int64_t i = 0; i < count; ++i) CHECK(cudnnBackendCreateDescriptor(type, &found[i]));
         CHECK(cudnnBackendGetAttribute(from, attribute, CUDNN_TYPE_BACKEND_DESCRIPTOR, count, &count, found));
         CHECK(count <= index);
         return found[index];
       }
     )cpp"},
};

}  // namespace

std::string preamble_for(const std::string& body) {
  std::string preamble = includes;
  for (const Helper& helper : helpers) {
    if (body.find(helper.mention) != std::string::npos) preamble += helper.source;
  }
  return preamble;
}

}  // namespace explain::repro
