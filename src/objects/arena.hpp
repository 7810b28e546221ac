// Memory for what a passing call touches, in a few large blocks. They lie on huge pages where the system has
// them, and leave the holes in the program's heap for cuDNN to use again.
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

  std::vector<char*> blocks_;
  std::span<char> free_;
};

}  // namespace explain
