// Finds the record of an address. Look-ups take no lock, and records are never freed, only reused.
#pragma once

#include <mutex>
#include <vector>

#include "objects/object.hpp"

namespace explain {

class ObjectTable {
 public:
  // Destroyed objects are remembered until there are this many more of them than of live ones.
  static constexpr size_t destroyed_margin = 8192;

  ObjectTable();
  ~ObjectTable();
  ObjectTable(const ObjectTable&) = delete;
  ObjectTable& operator=(const ObjectTable&) = delete;

  // For address 0 it finds an empty record. It may miss one while another thread's creation makes the table
  // reuse one.
  Object* search(Word address) const {
    Object* object = bucket(address).load(std::memory_order_acquire);
    while (usually(object != nullptr) && !usually(object->address.load(relaxed) == address)) {
      object = object->next.load(std::memory_order_acquire);
    }
    return object;
  }

  // Null for an address that we never saw.
  Object* find(Word address) {
    if (address == 0) return nullptr;
    Object* object = search(address);
    return object != nullptr ? object : find_again(address);
  }

  // The record for a new object, locked for writing; null if it can't be locked or made now.
  // cuDNN reuses addresses at once, so this seldom needs the table's lock.
  Object* claim(Word address) noexcept {
    Object* object = search(address);
    if (usually(object != nullptr) && usually(object->try_write())) {
      if (usually(object->address.load(relaxed) == address)) return object;
      object->end_write();
    }
    return claim_slowly(address);
  }

  size_t records();

 private:
  static constexpr size_t bucket_count = size_t{1} << 20U;
  static constexpr size_t block_size = 256;
  using Block = std::array<Object, block_size>;

  // Neighbours in the heap get neighbouring buckets: few pages are touched, and threads keep to their own.
  std::atomic<Object*>& bucket(Word address) const {
    return buckets_[((address >> 6U) + (address >> 26U) * 0x9e3779b1U) & (bucket_count - 1)];
  }

  Object* find_again(Word address);
  Object* claim_slowly(Word address) noexcept;
  Object* unused_record();
  void forget_destroyed();

  std::atomic<Object*>* buckets_;
  std::unique_ptr<Object> empty_ = std::make_unique<Object>();
  std::mutex mutex_;
  // Records come in blocks, so that they neither scatter nor take the holes that cuDNN would reuse.
  std::vector<std::unique_ptr<Block>> blocks_;
  size_t record_count_ = 0;
  std::vector<Object*> spare_;
  size_t limit_ = destroyed_margin;
};

}  // namespace explain
