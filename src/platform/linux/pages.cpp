#include <sys/mman.h>

#include "platform/platform.hpp"

namespace explain::platform {

std::span<char> map_huge_pages(size_t bytes) {
  const ErrorStateGuard guard;
  void* mapped =
      mmap(nullptr, bytes + huge_page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return {};  // NOLINT(performance-no-int-to-ptr)
  const std::span all(static_cast<char*>(mapped), bytes + huge_page_size);
  const size_t skipped = (0 - to_word(mapped)) % huge_page_size;
  unmap_pages(all.first(skipped));
  unmap_pages(all.subspan(skipped + bytes));
  madvise(all.data() + skipped, bytes, MADV_HUGEPAGE);
  return all.subspan(skipped, bytes);
}

void unmap_pages(std::span<char> pages) {
  if (!pages.empty()) munmap(pages.data(), pages.size());
}

}  // namespace explain::platform
