#include "app/run.h"

#include <fmt/format.h>
#include <unistd.h>

#include "app/exit_status.h"
#include "app/monitor/monitor.h"
#include "app/open_pipeline.h"
#include "app/progress_display.h"
#include "app/signals.h"
#include "base/random_id.h"
#include "engine/commands/standby.h"
#include "engine/pipeline.h"
#include "engine/status/status_poller.h"
#include "engine/topics/commands.h"
#include "engine/topics/scheduler.h"

namespace logwake {
namespace {

using PollStatus = monitor::Monitor::PollStatus;

// A configuration, and what runs it.
class ConfiguredRun {
 public:
  explicit ConfiguredRun(Invocation invocation)
      : invocation_{std::move(invocation)},
        endpoints_{open_pipeline(invocation_.connectors, invocation_.config)} {
    if (invocation_.standby && reads_topics())
      throw Error{Remedy::reconfigure,
                  "processes that read Kafka share the work, and take over from each other",
                  "remove --standby, and start several"};
    if (invocation_.standby && config().sink_url == "-")
      throw Error{Remedy::reconfigure, "standard output cannot be taken over",
                  "remove --standby, or name a sink with --to"};
  }

  const Invocation& invocation() const { return invocation_; }
  const Config& config() const { return invocation_.config; }
  bool reads_topics() const { return std::holds_alternative<TopicEndpoints>(endpoints_); }
  const std::string& owner() const { return checked_.owner; }

  const CheckResult& check(CheckDepth depth) {
    return checked_ = std::visit(
               [&](const auto& each) { return logwake::check(each, config().settings, depth); }, endpoints_);
  }

  PollStatus status_poller() const {
    if (const auto* topics = std::get_if<TopicEndpoints>(&endpoints_))
      return logwake::status_poller(*topics, config().settings);
    return [poller = std::make_shared<StatusPoller>(std::get<Endpoints>(endpoints_), config().settings)](
               const MetricValues& values) { return poller->poll_status(values.lag()); };
  }

  // Returns an error for each table that it left unsynced.
  std::vector<Error> run(PipelineClaim& claim, PipelineMetrics& metrics, const std::stop_token& stop) const {
    const Settings& settings = config().settings;
    if (const auto* topics = std::get_if<TopicEndpoints>(&endpoints_))
      return run_topics(*topics, settings, metrics, stop);
    const auto& endpoints = std::get<Endpoints>(endpoints_);
    return invocation_.standby ? stand_by(endpoints, settings, claim, metrics, stop)
                               : run_pipeline(endpoints, settings, claim, metrics, stop);
  }

 private:
  Invocation invocation_;
  std::variant<Endpoints, TopicEndpoints> endpoints_;
  CheckResult checked_;
};

void require_reloadable(const Config& running, const Config& wanted) {
  if (running.sink_url == "-" && !running.state_file)
    throw Error{Remedy::reconfigure, "this run stores no progress to go on from",
                "start it with --state FILE"};
  if (wanted.settings.name != running.settings.name)
    throw Error{
        Remedy::reconfigure, fmt::format("the name '{}' is that of another pipeline", wanted.settings.name),
        fmt::format("set name: {}, or start that pipeline in a process of its own", running.settings.name)};
  if (wanted.settings.snapshot && !wanted.polls)
    throw Error{Remedy::reconfigure, "a snapshot would end this process",
                "stop it, and run the snapshot by itself"};
}

// Null if the new configuration cannot run, which is then logged.
std::unique_ptr<ConfiguredRun> reloaded(const ConfiguredRun& running,
                                        const std::function<Invocation()>& read_again,
                                        PipelineMetrics& metrics) {
  std::unique_ptr<ConfiguredRun> next;
  std::vector<Error> problems;
  try {
    next = std::make_unique<ConfiguredRun>(read_again());
    require_reloadable(running.config(), next->config());
    // A start leaves each topic to be checked at its first turn, which would be too late to keep the old
    // file.
    problems = next->check(next->reads_topics() ? CheckDepth::thorough : CheckDepth::start).problems;
  } catch (const Error& error) {
    problems = {error};
  } catch (const std::exception& fault) {
    problems = {{Remedy::intervene, fault.what()}};
  }
  for (const auto& problem : problems) log::error(problem);
  metrics.update([&](MetricValues& values) {
    values.refused_reload = problems.empty() ? std::nullopt : std::optional{Fault{problems.front()}};
  });
  if (problems.empty()) return next;
  log::warn("the configuration is not reloaded, and the pipeline goes on as it was");
  return nullptr;
}

// The status page asks whichever configuration is running.
class CurrentPoller {
 public:
  void set(PollStatus poll_status) { current_ = std::make_shared<PollStatus>(std::move(poll_status)); }
  Status poll(const MetricValues& values) const { return (*current_.load())(values); }

 private:
  std::atomic<std::shared_ptr<PollStatus>> current_;
};

std::vector<Error> run_with_reloads(std::unique_ptr<ConfiguredRun> running,
                                    const std::function<Invocation()>& read_again, PipelineMetrics& metrics,
                                    CurrentPoller& poller, const std::stop_token& stop) {
  for (PipelineClaim claim{.process = random_id(), .predecessor = running->owner()};;) {
    std::stop_source turn;
    const std::stop_callback forward{stop, [&] { turn.request_stop(); }};
    std::unique_ptr<ConfiguredRun> next;
    std::jthread reloader{[&](const std::stop_token& ended) {
      while (!next && await_reload_request(ended)) next = reloaded(*running, read_again, metrics);
      turn.request_stop();
    }};
    auto unsynced = running->run(claim, metrics, turn.get_token());
    reloader = {};
    if (!next || stop.stop_requested()) return unsynced;

    // A process that has been replaced must not win the same pipeline back by a reload.
    if (next->invocation().standby || next->owner() == claim.process ||
        log::redact(next->config().sink_url) != log::redact(running->config().sink_url))
      claim.predecessor = next->owner();
    running = std::move(next);
    poller.set(running->status_poller());
    metrics.set(Activity::starting);
    log::info("the configuration is reloaded");
  }
}

}  // namespace

int run_command(Invocation invocation, const std::function<Invocation()>& read_again,
                const std::stop_token& stop) {
  const Config& given = invocation.config;
  const bool is_endless = !given.settings.once && (!given.settings.snapshot || given.polls);
  if (is_endless) expect_signal();
  auto first = std::make_unique<ConfiguredRun>(std::move(invocation));
  log::set_pipeline(first->config().settings.name);

  const auto metrics = std::make_shared<PipelineMetrics>();
  const auto poller = std::make_shared<CurrentPoller>();
  poller->set(first->status_poller());
  std::optional<monitor::Monitor> monitor;
  std::jthread server;
  if (const auto& address = first->invocation().listen)
    server = monitor::serve(*address, monitor.emplace(first->config().settings.name, metrics,
                                                      std::bind_front(&CurrentPoller::poll, poller)));
  if (const int status = report(first->check(CheckDepth::start)); status != done) return status;

  std::vector<Error> unsynced;
  {
    // Bars would get in among lines that go to the same terminal.
    const auto display =
        show_progress(*metrics, first->config().sink_url != "-" || isatty(STDOUT_FILENO) == 0);
    unsynced = run_with_reloads(std::move(first), read_again, *metrics, *poller, stop);
  }
  const auto values = metrics->read();
  const auto* outcome = unsynced.empty() ? "caught up" : "ended";
  log::info(fmt::format(
      "{} after {} changes{}", stop.stop_requested() ? "stopped" : outcome, values.changes,
      values.raw_values == 0 ? "" : fmt::format("; {} values went to __raw columns", values.raw_values)));
  return unsynced.empty() ? done : report_unsynced(unsynced);
}

}  // namespace logwake
