// What each type of backend (graph API) descriptor takes, as cuDNN 8.9 and 9.19 answer when it is tried.
// The sweep's family graph_attributes holds the table against them. What it lacks cannot be checked.
#pragma once

#include <span>
#include <string>

#include "api/enums.hpp"

namespace explain {

// The newest release whose types and attributes the table has in full.
constexpr Version schema_release = {9, 19, 0};

struct BackendType {
  int32_t id;
  const char* prefix;  // of its attributes' names, after CUDNN_ATTR_
  const char* noun;
};

struct BackendAttribute {
  enum Flag : uint8_t {
    required = 1,
    list = 2,       // of any length, where the rest take one element
    read_only = 4,  // cuDNN works it out
    may_be_empty = 8,
  };
  static constexpr int32_t any_operation = -1;

  int32_t id;
  uint64_t types;  // a bit for each CUDNN_TYPE_* that it takes
  uint8_t flags;
  int32_t child_type;  // where its elements are descriptors
  const char* noun;    // what a user would call a child

  bool is(Flag flag) const { return (flags & flag) != 0; }
  bool takes(int64_t type) const { return type >= 0 && type < 64 && (types >> type & 1U) != 0; }
  bool takes_child(int32_t type) const;
  const BackendType& owner() const;  // of an entry of the table, not of a copy
};

const BackendType* find_backend_type(int64_t type);
const BackendType* owner_of(int64_t attribute);  // known for attributes that the table lacks, too
bool is_operation(int32_t type);
std::string backend_noun(int64_t type);  // "convolution"

std::span<const BackendAttribute> backend_attributes();
const BackendAttribute* find_backend_attribute(int64_t attribute);
std::string attribute_name(int64_t attribute);        // "CUDNN_ATTR_TENSOR_STRIDES"
std::string short_attribute_name(int64_t attribute);  // "STRIDES"
Enum enumeration_of_elements(int64_t attribute_type);

}  // namespace explain
