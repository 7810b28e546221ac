#include "objects/object_table.hpp"

#include <cstdlib>

#include "platform/fork_gate.hpp"

namespace explain {

// calloc leaves pages untouched until a bucket on them is used.
ObjectTable::ObjectTable()
    : buckets_(static_cast<std::atomic<Object*>*>(std::calloc(bucket_count, sizeof(std::atomic<Object*>)))) {
  if (buckets_ == nullptr) throw std::bad_alloc();
}

ObjectTable::~ObjectTable() { std::free(buckets_); }

// A search can stray into another chain when a record is reused under it, so only a locked miss is a miss.
Object* ObjectTable::find_again(Word address) {
  const ForkGate gate;
  const std::lock_guard lock(mutex_);
  return search(address);
}

Object* ObjectTable::claim_slowly(Word address) {
  const ForkGate gate;
  const std::lock_guard lock(mutex_);
  if (Object* known = search(address)) {
    if (known->try_write()) return known;
    known->garbled = true;
    known->tag = 0;
    return nullptr;
  }
  if (spare_.empty() && all_.size() >= limit_) forget_destroyed();
  Object* object = nullptr;
  if (!spare_.empty() && spare_.back()->try_write()) {
    object = spare_.back();
    spare_.pop_back();
  } else {
    object = all_.emplace_back(std::make_unique<Object>()).get();
    object->try_write();
  }
  object->address.store(address, std::memory_order_relaxed);
  object->next.store(bucket(address).load(std::memory_order_relaxed), std::memory_order_release);
  bucket(address).store(object, std::memory_order_release);
  return object;
}

void ObjectTable::forget_destroyed() {
  spare_.reserve(all_.size());
  for (const auto& object : all_) {
    if (!object->is_destroyed() || !object->try_write()) continue;
    if (object->is_destroyed()) {
      std::atomic<Object*>* link = &bucket(object->address);
      while (link->load() != object.get()) link = &link->load()->next;
      link->store(object->next.load(), std::memory_order_release);
      object->address = 0;
      spare_.push_back(object.get());
    }
    object->end_write();
  }
  limit_ = 2 * (all_.size() - spare_.size()) + destroyed_margin;
}

size_t ObjectTable::records() {
  const ForkGate gate;
  const std::lock_guard lock(mutex_);
  return all_.size();
}

}  // namespace explain
