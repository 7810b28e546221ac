#include "report/thread_notes.hpp"

#include "platform/per_thread.hpp"

namespace explain {

ThreadNotes& ThreadNotes::mine() { return platform::per_thread<ThreadNotes>(); }

}  // namespace explain
