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

  // Null for an address that we never saw.
  Object* find(Word address) {
    Object* object = search(address);
    if (object != nullptr || address == 0) return object;
    return find_again(address);
  }

  // The record for a new object, locked for writing; null if it can't be locked now.
  // cuDNN reuses addresses at once, so this seldom needs the table's lock.
  Object* claim(Word address) {
    Object* object = search(address);
    if (object != nullptr && object->try_write()) {
      if (object->address.load(std::memory_order_relaxed) == address) return object;
      object->end_write();
    }
    return claim_slowly(address);
  }

  size_t records();

 private:
  static constexpr size_t bucket_count = size_t{1} << 20U;

  // Neighbours in the heap get neighbouring buckets: few pages are touched, and threads keep to their own.
  std::atomic<Object*>& bucket(Word address) const {
    return buckets_[((address >> 6U) + (address >> 26U) * 0x9e3779b1U) & (bucket_count - 1)];
  }

  Object* search(Word address) const {
    if (address == 0) return nullptr;
    Object* object = bucket(address).load(std::memory_order_acquire);
    while (object != nullptr && object->address.load(std::memory_order_relaxed) != address) {
      object = object->next.load(std::memory_order_acquire);
    }
    return object;
  }

  Object* find_again(Word address);
  Object* claim_slowly(Word address);
  void forget_destroyed();

  std::atomic<Object*>* buckets_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Object>> all_;
  std::vector<Object*> spare_;
  size_t limit_ = destroyed_margin;
};

}  // namespace explain
