#include "runtime/services.hpp"

#include "runtime/mesh_versions.hpp"
#include "support/text.hpp"

namespace reside::detail {
namespace {

constexpr std::chrono::nanoseconds kSlice(kSliceNs);

/// A sleep may last this much longer than it was asked to.
constexpr std::chrono::microseconds kOversleep(300);

/// A neighbour's cudaFree waits for the kernel's end.
constexpr std::chrono::milliseconds kLongestLaunchOfServices(100);

}  // namespace

Service Services::start(std::string_view task, std::span<const Argument> arguments,
                        std::optional<double> hz) {
  const std::shared_ptr<Engine> engine = mesh_.engine();
  const auto service = std::make_shared<RunningService>(
      mesh_.backend(), engine->interface().task(task), arguments, hz);
  const TaskOptions options;
  Request request = service->request(options);
  mesh_.check(*engine, request);
  engine->throw_if_faulted();

  const std::scoped_lock lock(mutex_);
  if (is_ending_) refuse("the mesh is closed");
  if (!thread_.joinable()) thread_ = std::thread([this] { run(); });
  service->connect(engine->manifest().name);
  all_.push_back(service);
  changed_.notify_one();
  return Service(service);
}

void Services::require_fit(const Engine& engine) {
  const TaskOptions options;
  const std::scoped_lock lock(mutex_);
  for (const Shared& service : all_) {
    service->require_suits(engine.interface());
    Request request = service->request(options);
    mesh_.check(engine, request);
  }
}

void Services::ask_to_end() {
  const std::scoped_lock lock(mutex_);
  is_ending_ = true;
  changed_.notify_one();
}

void Services::await_end() {
  const std::scoped_lock lock(join_mutex_);
  if (thread_.joinable()) thread_.join();
}

void Services::remove(const Shared& service, std::exception_ptr error) {
  std::unique_lock lock(mutex_);
  std::erase(all_, service);
  lock.unlock();
  service->end(std::move(error));
}

void Services::show_all() {
  std::unique_lock lock(mutex_);
  const std::vector<Shared> all = all_;
  lock.unlock();
  try {
    for (const Shared& service : all) service->show();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the slices meet a failed device too.
  }
}

void Services::run() {
  for (bool is_last = false; !is_last;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_ending_ || !all_.empty(); });
    is_last = is_ending_;
    const std::vector<Shared> all = all_;
    lock.unlock();
    std::vector<Shared> round;
    for (const Shared& service : all) {
      if (is_last || service->is_asked_to_stop()) {
        remove(service);
      } else {
        round.push_back(service);
      }
    }
    if (!round.empty()) run_round(round);
  }
}

void Services::run_round(const std::vector<Shared>& round) {
  const std::shared_ptr<Engine> engine = mesh_.engine();
  const bool is_halted = engine->state().halted();
  TaskOptions options;
  options.deadline = std::chrono::nanoseconds(mesh_.settings().deadline_ns) + kSlice;
  const auto began = Engine::Clock::now();
  std::vector<std::pair<Shared, Ticket>> slices;
  for (const Shared& service : round) {
    service->note_halt(is_halted ? engine : nullptr);
    if (is_halted) continue;
    try {
      Request request = service->request(options);
      slices.emplace_back(service, mesh_.submit(request, Seconds::max()).value());
    } catch (const Fault&) {  // NOLINT(bugprone-empty-catch): the next round finds it halted.
    } catch (...) {
      remove(service, mesh_.engine()->state().closed() ? nullptr : std::current_exception());
    }
  }

  const bool parks = began - parked_at_ >= kLongestLaunchOfServices;
  if (parks) show_all();
  std::this_thread::sleep_until(began + kSlice - kOversleep);
  for (const auto& [service, ticket] : slices) {
    try {
      if (ticket.status(Seconds::max()) == Ticket::Status::done &&
          ticket.wait().as<u64>() == kInputEnded && service->finish_input())
        remove(service);
    } catch (...) {
      remove(service, std::current_exception());
    }
  }
  if (!parks) return;
  engine->park();
  parked_at_ = Engine::Clock::now();
}

}  // namespace reside::detail
