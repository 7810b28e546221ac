#include "cli/launch.hpp"

#include <charconv>

#include "cli/child.hpp"
#include "cli/setting_options.hpp"
#include "report/destination.hpp"
#include "report/ledger.hpp"

namespace explain::cli {
namespace {

struct Policy {
  std::optional<int> error_exit_status;
  bool fails_on_warning = false;
  bool requires_cudnn = false;
  bool is_quiet = false;
};

int exit_status_from(const std::string& value) {
  int status = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), status);
  if (error == std::errc() && end == value.data() + value.size() && status >= 1 && status <= 255)
    return status;
  throw Failure(text("--error-exitcode is '{}', but takes 1 to 255", printable(value)), Failure::bad_usage);
}

std::vector<Option> policy_options(Policy& policy) {
  const auto fail_on = [&policy](const std::string& value) {
    if (value != "error" && value != "warning") {
      throw Failure(text("--fail-on is '{}', but takes error or warning", printable(value)),
                    Failure::bad_usage);
    }
    policy.fails_on_warning = value == "warning";
    policy.error_exit_status = policy.error_exit_status.value_or(1);
  };
  return {
      {"--error-exitcode", "N", "Exits with N if any process had an error, whatever the program returned.",
       [&policy](const std::string& value) { policy.error_exit_status = exit_status_from(value); }},
      {"--fail-on", "SEVERITY",
       "error or warning: what counts for --error-exitcode, which then defaults to 1.", fail_on},
      {"--require-cudnn", "", "Fails if no cuDNN call was seen.",
       [&policy](const std::string&) { policy.requires_cudnn = true; }},
      {"--quiet", "", "Leaves out the closing summary.",
       [&policy](const std::string&) { policy.is_quiet = true; }},
  };
}

Usage usage_of(Variables& variables, Policy& policy) {
  Usage usage{
      "[options] [--] program [args...]",
      "Runs a program, and says why its cuDNN calls fail: which value is wrong, where it was set and what to "
      "change.",
      setting_options(variables), "Commands (each has its own --help):"};
  for (Option& option : policy_options(policy)) usage.options.push_back(std::move(option));
  for (const Command& command : all_commands())
    usage.footer += text("\n  {:<24}{}", command.name, command.summary);
  return usage;
}

void write_held_reports(const Ledger::Contents& contents) {
  for (const Ledger::Held& held : contents.held) {
    Destination(held.log, true).write(held.text);
    if (!held.json_destination.empty()) Destination(held.json_destination, false).write(held.json);
  }
}

void summarize(const Ledger::Contents& contents) {
  constexpr size_t most_listed = 10;
  const size_t total = contents.errors.size() + contents.warnings.size();
  if (total == 0) return;
  std::string summary = text("{} and {}", counted(static_cast<int64_t>(contents.errors.size()), "error"),
                             counted(static_cast<int64_t>(contents.warnings.size()), "warning"));
  size_t listed = 0;
  for (const auto* titles : {&contents.errors, &contents.warnings}) {
    for (const auto& [title, places] : *titles) {
      if (listed++ < most_listed)
        summary += text("\n  {}{}", title, places > 1 ? text(" ({} places)", places) : "");
    }
  }
  tell_user(total > most_listed ? text("{}\n  and {} more", summary, total - most_listed) : summary);
}

}  // namespace

int launch(const Arguments& arguments) {
  Variables variables;
  Policy policy;
  const Arguments command = parse(usage_of(variables, policy), arguments);
  if (command.empty()) throw Failure("no program to run; see --help", Failure::bad_usage);
  for (auto& variable : interception_variables()) variables.push_back(std::move(variable));

  Ending ending;
  Ledger::Contents contents;
  {
    const ScratchFolder folder;
    if (folder.path().empty()) {
      if (policy.error_exit_status || policy.requires_cudnn) throw Failure("can't create a temporary folder");
      return end_like(run_child(command, variables));
    }
    variables.emplace_back(text("{}LEDGER", variable_prefix), folder.path());
    ending = run_child(command, variables);
    contents = Ledger(folder.path()).read();
  }

  write_held_reports(contents);
  if (!policy.is_quiet) summarize(contents);
  if (!contents.saw_cudnn && (policy.requires_cudnn || !policy.is_quiet)) {
    tell_user(text("no cuDNN call was seen. Likely reasons: {}.", reasons_for_no_calls()));
  }
  const bool has_findings =
      !contents.errors.empty() || (policy.fails_on_warning && !contents.warnings.empty());
  if (policy.error_exit_status && has_findings) return *policy.error_exit_status;
  const bool has_succeeded = ending.status == 0 && ending.signal == 0;
  if (policy.requires_cudnn && !contents.saw_cudnn && has_succeeded)
    return policy.error_exit_status.value_or(1);
  return end_like(ending);
}

}  // namespace explain::cli
