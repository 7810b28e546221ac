#include "report/reporter.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "platform/fork_gate.hpp"
#include "report/thread_notes.hpp"

namespace explain {

Reporter::Reporter(Settings settings)
    : settings_(std::move(settings)),
      ledger_(settings_.ledger),
      process_id_(platform::process_id()),
      log_(settings_.log, true),
      repeats_(settings_.repeat) {
  if (!settings_.json.empty()) json_.emplace(settings_.json, false);
}

std::unique_lock<std::mutex> Reporter::lock() {
  std::unique_lock held(mutex_);
  const int64_t id = platform::process_id();
  if (std::exchange(process_id_, id) != id) {
    repeats_ = Repeats(settings_.repeat);
    introduced_.clear();
    deferred_.clear();
  }
  return held;
}

bool Reporter::report(Level severity, const Finding& finding, const Call& call) {
  return submit(severity, finding, call, false);
}

bool Reporter::point_back(const Finding& warning, const Call& call) {
  if (!shows(Level::warning)) return report(Level::error, warning, call);
  Finding error = warning;
  error.headline = text("{} then returned {}; see the warning above: {}", call.function().name,
                        call.status().value_or(Status()).name(), warning.headline);
  return submit(Level::error, error, call, true);
}

bool Reporter::submit(Level severity, const Finding& finding, const Call& call, bool is_brief) {
  if (!shows(severity) || settings_.ignores(finding.rule)) return false;
  const ForkGate gate;
  const std::string title = text("{}[{}]: {}", name_of(severity), finding.rule, finding.headline);
  Repeats::Occurrence occurrence{};
  {
    const auto held = lock();
    occurrence = repeats_.count(std::hash<std::string>()(title) ^ to_word(call.site()), title);
    if (occurrence.is_first && severity <= Level::warning &&
        in_ledger_[severity == Level::warning]++ < most_in_ledger) {
      ledger_.note_finding(severity, title);
    }
  }
  if (occurrence.is_shown) {
    // Made without the lock, since finding symbols takes the loader's.
    Report report = Report::make(severity, finding, call);
    report.is_brief = is_brief;
    if (occurrence.is_last_shown && !occurrence.is_first) {
      report.notes.emplace_back("further repeats are only counted; CUDNN_EXPLAIN_REPEAT=0 shows them all.");
    }
    const auto held = lock();
    write(report);
  }
  return severity == Level::error;
}

void Reporter::write(const Report& report) {
  const bool is_first = !report.is_brief && introduced_.insert(report.cudnn_path).second;
  log_.write(to_text(report, {.colour = log_.shows_colour(), .introduces_process = is_first}));
  if (json_) json_->write(to_json(report));
}

void Reporter::act_on_error() const {
  if (settings_.on_error == OnError::abort) std::abort();
  if (settings_.on_error == OnError::trap) platform::break_into_debugger();
}

void Reporter::defer(uint64_t key, const Finding& finding, const Call& call) {
  if (settings_.ignores(finding.rule)) return;
  const ForkGate gate;
  Report report = Report::make(Level::error, finding, call);
  const auto held = lock();
  if (deferred_.size() == most_deferred && !deferred_.contains(key)) return;
  ledger_.hold(key, report, settings_);
  deferred_.insert_or_assign(key, std::move(report));
}

void Reporter::withdraw(uint64_t key) {
  const ForkGate gate;
  const auto held = lock();
  if (deferred_.erase(key) > 0) ledger_.release(key);
}

void Reporter::say(const std::string& line) {
  const ForkGate gate;
  const auto held = lock();
  log_.write(text("cudnn-explain: {}\n", line));
}

void Reporter::finish() {
  const ForkGate gate;
  const auto held = lock();
  for (const auto& [key, report] : std::exchange(deferred_, {})) {
    write(report);
    ledger_.note_finding(report.severity, report.title());
    ledger_.release(key);
  }
  for (const std::string& line : repeats_.take_summary()) log_.write(text("cudnn-explain: {}\n", line));
}

void remember_reason(const Finding& finding, Status status) {
  ThreadNotes& notes = ThreadNotes::mine();
  notes.explained_status = status;
  notes.reason = text("[{}] {}", finding.rule, finding.headline);
  if (!finding.help_text.empty()) notes.reason += "; help: " + finding.help_text;
  std::replace(notes.reason.begin(), notes.reason.end(), '\n', ' ');
  notes.reason_is_unread = true;
}

}  // namespace explain
