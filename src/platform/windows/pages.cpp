#include <windows.h>

#include "platform/platform.hpp"

namespace explain::platform {

// Large pages need a privilege, so these are ordinary ones.
std::span<char> map_huge_pages(size_t bytes) {
  const ErrorStateGuard guard;
  void* mapped = VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  return {static_cast<char*>(mapped), mapped != nullptr ? bytes : 0};
}

void unmap_pages(std::span<char> pages) { VirtualFree(pages.data(), 0, MEM_RELEASE); }

}  // namespace explain::platform
