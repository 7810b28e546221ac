#pragma once

namespace explain {

// Holds back fork() while in scope. Every lock of ours, and every use of the loader's, lies within one, so a
// child never inherits a lock whose owner is gone. Gates nest.
class ForkGate {
 public:
  ForkGate();
  ~ForkGate();
  ForkGate(const ForkGate&) = delete;
  ForkGate& operator=(const ForkGate&) = delete;
};

}  // namespace explain
