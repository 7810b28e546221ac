// The record of one address at which cuDNN has made a handle or descriptor.
#pragma once

#include <atomic>

#include "model/description.hpp"

namespace explain {

// What the screening of a call needs to know of an object, in one word: its `Kind` and these flags.
namespace tag {
constexpr uint16_t kind_mask = 0xff;
constexpr uint16_t destroyed = 0x100;
constexpr uint16_t failed_setter = 0x200;
constexpr uint16_t never_set = 0x400;
}  // namespace tag

// The description is guarded by a lock that nobody waits for. Only a program that races on a descriptor can
// find it taken: a reader then sees an unknown object, and a writer marks the record as garbled.
class Object {
 public:
  bool try_read() {
    int32_t readers = lock_.load(std::memory_order_relaxed);
    while (readers >= 0) {
      if (lock_.compare_exchange_weak(readers, readers + 1, std::memory_order_acquire)) return true;
    }
    return false;
  }
  void end_read() { lock_.fetch_sub(1, std::memory_order_release); }

  bool try_write() {
    int32_t idle = 0;
    return lock_.compare_exchange_strong(idle, -1, std::memory_order_acquire);
  }
  void end_write() { lock_.store(0, std::memory_order_release); }

  bool is_destroyed() const { return (tag.load(std::memory_order_relaxed) & tag::destroyed) != 0; }
  Kind kind() const { return static_cast<Kind>(tag.load(std::memory_order_relaxed) & tag::kind_mask); }

  std::atomic<Word> address{0};  // 0 while the record is spare
  std::atomic<Object*> next{nullptr};
  std::atomic<uint16_t> tag{0};
  std::atomic<bool> garbled{false};
  std::atomic<Fn> filled_by{Fn::count_};  // if that was the last change
  std::atomic<int32_t> subtype{0};        // the description's, readable without the lock
  std::atomic<uint32_t> revision{0};      // counts changes, to notice one during another thread's call
  std::atomic<Site> changed_at{nullptr};  // the last setter, or the destruction
  Description description;

 private:
  std::atomic<int32_t> lock_{0};  // the number of readers, or -1 for a writer
};

}  // namespace explain
