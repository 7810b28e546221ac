// Follows handles and descriptors from creation to destruction.
#pragma once

#include "model/environment.hpp"
#include "objects/object_table.hpp"

namespace explain {

class Tracker {
 public:
  explicit Tracker(Environment& environment)
      : environment_(environment), reader_(environment.memory_reader()) {}

  Object* find(Word address) { return table_.find(address); }

  // Each records one parameter's part in a call that cuDNN has answered.
  void created(const Args& call, int index, Site site, Status status);
  void set(Object& object, const Args& call, Site site, Status status);
  void filled(Object& object, Fn function, Site site, Origin origin = {});
  void returned(Word address);
  void read_out(const Args& get_attribute, Site site);

  // Before the call is forwarded, since another thread may get the same address the moment cuDNN frees it.
  static void destroying(Object& object, Site site);
  static void survived_destruction(Object& object);

  void name(Word address, std::string_view name);
  Snapshot snapshot(Word address);
  std::shared_ptr<const SavedCall> failed_create();

 private:
  void keep_children(SavedCall& saved);

  ObjectTable table_;
  Environment& environment_;
  MemoryReader reader_;
  std::mutex mutex_;
  std::shared_ptr<const SavedCall> failed_create_;
};

}  // namespace explain
