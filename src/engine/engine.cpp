// The path that every call takes. What follows a finding is in verdicts.cpp.
#include "engine/engine.hpp"

#include <bit>

#include "objects/inspection.hpp"

namespace explain {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

// Whether `holds` is true of any parameter whose bit is set.
template <class Predicate>
bool any_param(uint64_t bits, Predicate holds) {
  for (; bits != 0; bits &= bits - 1) {
    if (holds(std::countr_zero(bits))) return true;
  }
  return false;
}

}  // namespace

Engine::Engine(std::span<const Rules> rules, Environment& environment, Reporter& reporter)
    : environment_(environment),
      reporter_(reporter),
      level_(reporter.settings().level),
      tracker_(environment),
      watchers_(make_watchers()) {
  plans_.reserve(function_count);
  for (const Function& function : all_functions()) plans_.push_back(Plan::make(function, rules, watchers_));
}

inline int32_t Interception::first_subtype() const {
  return objects_[0] != nullptr ? objects_[0]->subtype.load(relaxed) : -1;
}

inline bool Interception::may_be_hazardous() const {
  for (const auto concerns : plan_.hazard_filters) {
    if (concerns == nullptr || concerns(args(), first_subtype())) return true;
  }
  return false;
}

void Interception::before() noexcept {
  objects_[0] = nullptr;
  try {
    const Word* words = words_;
    bool irregular = any_param(plan_.harmful_nulls, [words](int i) { return words[i] == 0; });
    size_t i = 0;
    for (const Plan::ObjectParam& param : plan_.objects) {
      if (Object* object = objects_[i] = engine_.tracker_.find(words[param.index]); object != nullptr) {
        revisions_[i] = object->revision.load(relaxed);
        irregular |= (object->tag.load(relaxed) & param.checked_bits) != param.sound_tag;
      }
      ++i;
    }
    is_irregular_ = irregular || (plan_.has_rare_checks && fails_rare_check());
    if (is_irregular_ || may_be_hazardous()) warn_of_hazards();
  } catch (...) {  // out of memory; the call goes on unchecked
  }
  if (plan_.effect == Plan::Effect::destroys_first && objects_[0] != nullptr)
    Tracker::destroying(*objects_[0], site_);
}

bool Interception::fails_rare_check() const {
  const auto is_bad_enumerator = [this](int i) {
    return find_enumerator(plan_.function->params()[i].enumeration, static_cast<int64_t>(words_[i])) ==
           nullptr;
  };
  return any_param(plan_.paired_outputs, [this](int i) { return words_[i] == 0 && words_[i - 1] != 0; }) ||
         any_param(plan_.harmful_enumerators, is_bad_enumerator) ||
         (plan_.object_arrays != 0 && has_unsound_element());
}

bool Interception::has_unsound_element() const {
  const SavedCall copy = safe_copy();  // a wrong count must not make us read what cuDNN might not
  return any_param(plan_.object_arrays, [&](int i) {
    const Array elements = copy.args().array_at(i);
    for (int64_t step = 0; step < elements.size(); ++step) {
      const Object* object = engine_.tracker_.find(static_cast<Word>(elements[step]));
      if (object != nullptr &&
          (object->tag.load(relaxed) & ~tag::never_set) != static_cast<uint16_t>(Kind::tensor)) {
        return true;
      }
    }
    return false;
  });
}

void Interception::after(int32_t returned) noexcept {
  const Status status(returned, major_);
  try {
    if (!status.ok() || engine_.level_ >= Level::info || is_irregular_ || warned_ != nullptr ||
        is_watched(status))
      return examine(status);
    if (plan_.computes) report_race(status);
    if (plan_.effect == Plan::Effect::creates) {
      engine_.tracker_.created(args(), plan_.created, site_, status);
    } else if (plan_.effect == Plan::Effect::sets_first) {
      if (objects_[0] != nullptr) engine_.tracker_.set(*objects_[0], args(), site_, status);
    } else if (plan_.effect == Plan::Effect::other) {
      record(status);
    }
  } catch (...) {  // out of memory; the program still gets its status
  }
}

void Interception::record(Status status) {
  Tracker& tracker = engine_.tracker_;
  for (size_t i = 0; i < plan_.objects.size(); ++i) {
    const Plan::ObjectParam& param = plan_.objects[i];
    Object* object = objects_[i];
    if (object == nullptr || param.role == Role::object || param.role == Role::object_destroyed) continue;
    if ((object->tag.load(relaxed) & (tag::kind_mask | tag::destroyed)) != param.sound_tag) continue;
    if (param.role == Role::object_set) {
      tracker.set(*object, args(), site_, status);
    } else if (status.ok()) {
      tracker.filled(*object, plan_.function->id, site_);
    }
  }
  if (plan_.created >= 0) tracker.created(args(), plan_.created, site_, status);
  if (!status.ok()) return;
  if (plan_.function->id == Fn::cudnnBackendGetAttribute) tracker.read_out(args(), site_);
  any_param(plan_.returned_objects, [&](int i) {
    if (words_[i] != 0) tracker.returned(to_word(*to_pointer<void*>(words_[i])));
    return false;
  });
}

inline bool Interception::is_watched(Status status) const {
  for (const Watcher* watcher : plan_.watchers) {
    if (watcher->wants(args(), status, first_subtype())) return true;
  }
  return false;
}

void Interception::notify_watchers(Status status, std::span<const Finding> findings) {
  if (!is_watched(status)) return;
  Inspection inspection(engine_.tracker_, cudnn_);
  const Call call(args(), site_, status, inspection, cudnn_, engine_.environment_);
  for (Watcher* watcher : plan_.watchers) watcher->observe(call, findings, engine_.reporter_);
}

}  // namespace explain
