#include "report/thread_notes.hpp"

#include "platform/platform.hpp"

namespace explain {

ThreadNotes& ThreadNotes::mine() {
  static const platform::ThreadSlot slot([](void* notes) { delete static_cast<ThreadNotes*>(notes); });
  if (slot.get() == nullptr) slot.set(new ThreadNotes);
  return *static_cast<ThreadNotes*>(slot.get());
}

}  // namespace explain
