#include "objects/arena.hpp"

#include "platform/platform.hpp"

namespace explain {
namespace {

constexpr size_t cache_line = 64;

size_t rounded_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

}  // namespace

Arena::~Arena() {
  for (const std::span<char> mapping : mappings_) platform::unmap_pages(mapping);
}

void* Arena::take(size_t bytes) {
  bytes = rounded_up(bytes, cache_line);
  if (bytes > free_.size()) {
    mappings_.reserve(mappings_.size() + 1);
    const std::span<char> mapping = platform::map_huge_pages(rounded_up(bytes, platform::huge_page_size));
    if (mapping.empty()) throw std::bad_alloc();
    free_ = mappings_.emplace_back(mapping);
  }
  void* taken = free_.data();
  free_ = free_.subspan(bytes);
  return taken;
}

}  // namespace explain
