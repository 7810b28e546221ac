// Finds the record of an address. Look-ups take no lock, and records are never freed, only reused.
//
// A framework's descriptors wander over the heap, so their records are rarely in the CPU's cache. Each
// address has a home, which costs one miss to reach. A new object takes its home from a destroyed one, and
// goes to the overflow only if a live one has it.
#pragma once

#include "objects/overflow_table.hpp"

namespace explain {

class ObjectTable {
 public:
  static constexpr size_t home_count = 16384;

  explicit ObjectTable(Arena& arena);
  ~ObjectTable();
  ObjectTable(const ObjectTable&) = delete;
  ObjectTable& operator=(const ObjectTable&) = delete;

  // Never fails, to spare its callers a test. Address 0 has an empty record. An address that we never saw, or
  // that another thread is moving, has one that matches no kind of object and no kept verdict.
  Object& search(Word address) const {
    Object& home = home_of(address);
    if (usually(home.address.load(relaxed) == address)) return home;
    Object* object = overflow_.search(address);
    return object != nullptr ? *object : homes_[home_count];
  }

  // Null for an address that we never saw.
  Object* find(Word address) {
    if (address == 0) return nullptr;
    Object& object = search(address);
    return &object != &homes_[home_count] ? &object : overflow_.find(address);
  }

  // The record for a new object, locked for writing; null if it can't be locked or made now.
  Object* claim(Word address) noexcept {
    Object& home = home_of(address);
    const auto is_free = [&] { return home.is_destroyed() || home.address.load(relaxed) == address; };
    if (usually(is_free()) && usually(home.try_write())) {
      if (usually(is_free())) {
        home.address.store(address, relaxed);
        return &home;
      }
      home.end_write();
    }
    // A record that someone is reading must not go on saying that this address is destroyed.
    if (home.address.load(relaxed) == address) home.disown();
    return overflow_.claim(address);
  }

  size_t records() { return home_count + overflow_.records(); }

 private:
  // Addresses in the same 256 KiB never share a home.
  Object& home_of(Word address) const { return homes_[(address >> 4U ^ address >> 18U) % home_count]; }

  Object* homes_;  // and after them, the record of what is unknown
  OverflowTable overflow_;
};

}  // namespace explain
