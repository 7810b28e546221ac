// Runs the rules around each call, and turns what they say and what cuDNN does into reports.
#pragma once

#include "engine/plan.hpp"
#include "objects/tracker.hpp"
#include "report/reporter.hpp"

namespace explain {

class Engine {
 public:
  Engine(std::span<const Rules> rules, Environment& environment, Reporter& reporter);

  Reporter& reporter() { return reporter_; }
  Tracker& tracker() { return tracker_; }

 private:
  friend class Interception;

  Environment& environment_;
  Reporter& reporter_;
  const Level level_;
  Tracker tracker_;
  std::vector<std::unique_ptr<Watcher>> watchers_;
  std::vector<Plan> plans_;
};

// One call on its way through: `before`, the forwarding, then `after`.
// It has no destructor, so an exception or a longjmp out of cuDNN passes over it as if we were not there.
class Interception {
 public:
  Interception(Engine& engine, Cudnn& cudnn, int major, Fn function, const Word* words, Site site)
      : engine_(engine),
        cudnn_(cudnn),
        plan_(engine.plans_[static_cast<size_t>(function)]),
        words_(words),
        site_(site),
        major_(major) {}

  void before() noexcept;
  void after(int32_t returned) noexcept;

 private:
  Args args() const { return {*plan_.function, words_}; }
  SavedCall safe_copy() const;  // without the arrays that can't be read
  int32_t first_subtype() const;
  bool fails_rare_check() const;
  bool may_be_hazardous() const;
  bool has_unsound_element() const;
  void warn_of_hazards();
  void examine(Status status);  // all that follows a call which is not plainly passing
  void explain(Status status, std::vector<Finding>& findings);
  void record(Status status);
  bool is_watched(Status status) const;
  void notify_watchers(Status status, std::span<const Finding> findings);
  void report_race(Status status);
  void trace(Status status);

  static constexpr size_t most_objects = 16;

  Engine& engine_;
  Cudnn& cudnn_;
  const Plan& plan_;
  const Word* words_;
  Site site_;
  int major_;
  bool is_irregular_ = false;
  std::vector<Finding>* warned_ = nullptr;        // owned: the hazards that were written before forwarding
  std::array<Object*, most_objects> objects_;     // in the order of plan_.objects
  std::array<uint32_t, most_objects> revisions_;  // as they were before the call
};

}  // namespace explain
