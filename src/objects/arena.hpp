// Memory for what a passing call touches. It lies on huge pages where the system has them, since in a virtual
// machine a miss in the TLB costs more than one in the cache; and it leaves the program's heap as it would
// be.
#pragma once

#include <memory>
#include <span>
#include <vector>

namespace explain {

// It neither frees nor destroys anything before its own end, and it is not thread-safe.
class Arena {
 public:
  Arena() = default;
  ~Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  // On a cache line's boundary.
  template <class T>
  T* make(size_t count = 1) {
    T* made = static_cast<T*>(take(count * sizeof(T)));
    std::uninitialized_default_construct_n(made, count);
    return made;
  }

 private:
  void* take(size_t bytes);

  std::vector<std::span<char>> mappings_;
  std::span<char> free_;
};

}  // namespace explain
