#pragma once

#include <string>

#include "api/enums.hpp"

namespace explain {

// What a thread keeps from its last failure.
struct ThreadNotes {
  std::string unread_cudnn_text;  // taken out of cudnnGetLastErrorString by us, and still due to the program
  Status explained_status;        // of the failure that `reason` explains
  std::string reason;
  bool reason_is_unread = false;

  static ThreadNotes& mine();
};

}  // namespace explain
