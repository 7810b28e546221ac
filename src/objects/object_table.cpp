#include "objects/object_table.hpp"

namespace explain {

// The first home is that of address 0, and stays taken. The others start out free.
ObjectTable::ObjectTable(Arena& arena) : homes_(arena.make<Object>(home_count + 1)), overflow_(arena) {
  for (Object& home : std::span(homes_, home_count).subspan(1)) home.tag.store(tag::destroyed, relaxed);
  homes_[home_count].tag.store(tag::kind_mask, relaxed);
}

ObjectTable::~ObjectTable() { std::destroy_n(homes_, home_count + 1); }

}  // namespace explain
