#pragma once

#include <bit>
#include <cstdint>

namespace explain {

// One step of a hash over words. The low bits of the result are the best mixed.
constexpr uint64_t mixed(uint64_t hash, uint64_t value) {
  return std::rotl((hash ^ value) * 0x9e3779b97f4a7c15U, 31);
}

}  // namespace explain
