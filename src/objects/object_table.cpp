#include "objects/object_table.hpp"

#include <cstdlib>

#include "platform/fork_gate.hpp"

namespace explain {

// calloc leaves pages untouched until a bucket on them is used.
ObjectTable::ObjectTable()
    : buckets_(static_cast<std::atomic<Object*>*>(std::calloc(bucket_count, sizeof(std::atomic<Object*>)))) {
  if (buckets_ == nullptr) throw std::bad_alloc();
  bucket(0).store(empty_.get());
}

ObjectTable::~ObjectTable() { std::free(buckets_); }

// A search can stray into another chain when a record is reused under it, so only a locked miss is a miss.
Object* ObjectTable::find_again(Word address) {
  const ForkGate gate;
  const std::lock_guard lock(mutex_);
  return search(address);
}

Object* ObjectTable::unused_record() {
  if (spare_.empty() && record_count_ >= limit_) forget_destroyed();
  if (!spare_.empty() && spare_.back()->try_write()) {
    Object* object = spare_.back();
    spare_.pop_back();
    return object;
  }
  if (record_count_ % block_size == 0) blocks_.push_back(std::make_unique<Block>());
  Object& object = (*blocks_.back())[record_count_++ % block_size];
  object.try_write();
  return &object;
}

Object* ObjectTable::claim_slowly(Word address) noexcept try {
  const ForkGate gate;
  const std::lock_guard lock(mutex_);
  if (Object* known = search(address)) {
    if (known->try_write()) return known;
    known->garble();
    known->tag = 0;
    return nullptr;
  }
  Object* object = unused_record();
  object->address.store(address, std::memory_order_relaxed);
  object->next.store(bucket(address).load(std::memory_order_relaxed), std::memory_order_release);
  bucket(address).store(object, std::memory_order_release);
  return object;
} catch (...) {  // out of memory; the object stays unknown
  return nullptr;
}

void ObjectTable::forget_destroyed() {
  spare_.reserve(record_count_);
  for (size_t i = 0; i < record_count_; ++i) {
    Object* object = &(*blocks_[i / block_size])[i % block_size];
    if (!object->is_destroyed() || !object->try_write()) continue;
    if (object->is_destroyed()) {
      std::atomic<Object*>* link = &bucket(object->address);
      while (link->load() != object) link = &link->load()->next;
      link->store(object->next.load(), std::memory_order_release);
      object->address = 0;
      spare_.push_back(object);
    }
    object->end_write();
  }
  limit_ = 2 * (record_count_ - spare_.size()) + destroyed_margin;
}

size_t ObjectTable::records() {
  const ForkGate gate;
  const std::lock_guard lock(mutex_);
  return record_count_;
}

}  // namespace explain
