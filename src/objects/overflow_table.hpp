// The records whose home in the `ObjectTable` was taken: a chained hash table that grows.
#pragma once

#include <mutex>
#include <vector>

#include "objects/arena.hpp"
#include "objects/object.hpp"

namespace explain {

class OverflowTable {
 public:
  // Destroyed objects are remembered until there are this many more of them than of live ones.
  static constexpr size_t destroyed_margin = 8192;

  explicit OverflowTable(Arena& arena);  // which it uses only under its own lock
  ~OverflowTable();
  OverflowTable(const OverflowTable&) = delete;
  OverflowTable& operator=(const OverflowTable&) = delete;

  // Takes no lock, and so may miss a record while another thread rearranges the table.
  Object* search(Word address) const {
    Object* object = bucket(address).load(std::memory_order_acquire);
    while (usually(object != nullptr) && !usually(object->address.load(relaxed) == address)) {
      object = object->next.load(std::memory_order_acquire);
    }
    return object;
  }

  Object* find(Word address);

  // cuDNN reuses addresses, so this seldom needs the lock.
  Object* claim(Word address) noexcept;

  size_t records();

 private:
  using Bucket = std::atomic<Object*>;
  static constexpr Word shift_mask = 63;

  Bucket& bucket(Word address) const {
    const Word buckets = buckets_.load(std::memory_order_acquire);
    return to_pointer<Bucket>(buckets & ~shift_mask)[address * hash_multiplier >> (buckets & shift_mask)];
  }

  Object* claim_slowly(Word address) noexcept;
  Object* unused_record();
  void link(Object& object);
  void make_buckets(size_t count);
  void forget_destroyed();

  // Their address, and in its low bits the shift that turns a hash into an index: a search needs both at
  // once.
  std::atomic<Word> buckets_{0};
  Arena& arena_;
  std::mutex mutex_;
  std::vector<Object*> all_;
  std::vector<Object*> spare_;
  size_t limit_ = destroyed_margin;
};

}  // namespace explain
