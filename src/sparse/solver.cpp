#include <algorithm>
#include <cmath>

#include "sparse/refinement.hpp"
#include "support/text.hpp"

namespace reside::sparse {
namespace {

using detail::refuse;
using Clock = std::chrono::steady_clock;

void require_valid(const Limits& limits) {
  const bool may_be_0 = limits.absolute_tolerance.has_value();
  if (!std::isfinite(limits.tolerance) || limits.tolerance < 0 ||
      (limits.tolerance == 0 && !may_be_0))
    refuse("the tolerance must be a number above 0, not {}", limits.tolerance);
  if (may_be_0 && !(*limits.absolute_tolerance >= 0))
    refuse("the absolute tolerance must be 0 or more, not {}", *limits.absolute_tolerance);
}

std::uint64_t pattern_of(const Matrix& matrix) {
  const auto hash = [](const std::vector<std::uint32_t>& words) {
    return std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(words.data()), 4 * words.size()});
  };
  return 3 * hash(matrix.starts) + hash(matrix.columns);
}

std::shared_ptr<const Matrix> unowned(const Matrix& matrix) {
  return {std::shared_ptr<void>(), &matrix};
}

Matrix checked_matrix(const Csr& arrays, Method method) {
  const std::string name = "the matrix, with indices from 1";
  return method == Method::cg ? symmetric_matrix(arrays.entries(), name, arrays.values.epsilon())
                              : general_matrix(arrays.entries(), name);
}

void require_vector(const Numbers& numbers, std::size_t rows, const std::string& name) {
  numbers.require_values(name);
  if (numbers.size() != rows) refuse("{} has {} values, and needs {}", name, numbers.size(), rows);
}

}  // namespace

const std::map<std::string, Method>& methods() {
  static const std::map<std::string, Method> all{
      {"cg", Method::cg}, {"bicgstab", Method::bicgstab}, {"gmres", Method::gmres}};
  return all;
}

const std::map<std::string, Preconditioner>& preconditioners() {
  using enum Preconditioner;
  static const std::map<std::string, Preconditioner> all{
      {"none", none}, {"jacobi", jacobi}, {"block_jacobi", block_jacobi}, {"amg", amg}};
  return all;
}

Solver::Solver(const Device& device, const Matrix& matrix, Options options)
    : Solver(device, unowned(matrix), std::move(options)) {}

Solver::Solver(const Device& device, Matrix&& matrix, Options options)
    : Solver(device, std::make_shared<const Matrix>(std::move(matrix)), std::move(options)) {}

Solver::Solver(const Device& device, const Csr& arrays, const Options& options)
    : Solver(device, checked_matrix(arrays, options.method), options) {}

Solver::Solver(const Device& device, std::shared_ptr<const Matrix> matrix, Options options)
    : device_(device),
      rows_(matrix->rows()),
      pattern_(pattern_of(*matrix)),
      options_(std::move(options)),
      system_(host_system(std::move(matrix))) {
  constexpr unsigned kLongestRestart = 1000;
  require_valid(options_);
  if (options_.nodes && (*options_.nodes == 0 || *options_.nodes > kMostNodes))
    refuse("the nodes must be from 1 to {}, not {}", kMostNodes, *options_.nodes);
  if (options_.restart == 0 || options_.restart > kLongestRestart)
    refuse("the restart must be from 1 to {}, not {}", kLongestRestart, options_.restart);
  if (options_.inverse && options_.inverse->rows() != rows_)
    refuse("the preconditioner has {} rows, and the matrix {}", options_.inverse->rows(), rows_);
  take_up(options_.method == Method::bicgstab_or_gmres ? Method::bicgstab : options_.method);
}

Solver::Solver(Solver&&) noexcept = default;
Solver::~Solver() = default;

void Solver::take_up(Method method) {
  const auto began = Clock::now();
  const bool is_sliced = method == Method::cg &&
                         options_.preconditioner == Preconditioner::jacobi && !options_.inverse;
  iteration_ = is_sliced ? sliced_cg(device_, *system_, options_)
                         : general_iteration(device_, *system_, method, options_);
  method_ = method;
  setup_time_ = Clock::now() - began;
}

/// The first buffer moves the system to the device, for good.
void Solver::admit(const Numbers& numbers) {
  if (!numbers.buffer()) return;
  if (const Device place = numbers.buffer()->device(); place != device_)
    refuse("an array is on {}, and the solver on {}", place.info().id, device_.info().id);
  if (!system_->is_on_device()) system_ = device_system(device_, *system_->matrix());
}

void Solver::update(const Matrix& matrix) { update(unowned(matrix)); }
void Solver::update(Matrix&& matrix) { update(std::make_shared<const Matrix>(std::move(matrix))); }

void Solver::update(std::shared_ptr<const Matrix> matrix) {
  const auto began = Clock::now();
  if (pattern_of(*matrix) != pattern_)
    refuse("the new matrix has another pattern, so it needs a new solver");
  system_->update(std::move(matrix));
  pass_on_values(began);
}

void Solver::update(const Csr& arrays) {
  const auto began = Clock::now();
  arrays.require_fit();
  for (const Numbers* each : {&arrays.starts, &arrays.columns, &arrays.values}) admit(*each);
  if (system_->try_update(arrays, options_.method == Method::cg)) {
    pass_on_values(began);
  } else {
    update(checked_matrix(arrays, options_.method));  // For buffers, this names what is wrong.
  }
}

void Solver::pass_on_values(Clock::time_point began) {
  std::unique_ptr<Iteration> iteration = std::move(iteration_);
  if (iteration) iteration->update(*system_);
  iteration_ = std::move(iteration);
  setup_time_ = Clock::now() - began;
}

void Solver::take_vectors(const Numbers& b, const Numbers& start) {
  require_vector(b, rows_, "the right-hand side");
  if (start.size() != 0) require_vector(start, rows_, "the start");
  admit(b);
  admit(start);
  system_->put(b, System::kB, false);
  if (!std::isfinite(system_->size(System::kB).norm))
    refuse("the right-hand side is not finite. If it overflows float64, scale the system down.");
  if (start.size() == 0) return;
  system_->put(start, System::kSecondX, false);
  if (!std::isfinite(system_->size(System::kSecondX).norm)) refuse("the start is not finite");
}

template <class Take>
Report Solver::run(const Numbers& b, const Limits& limits, const Numbers& start, Take take) {
  require_valid(limits);
  if (!iteration_) take_up(method_);
  const auto began = Clock::now();
  take_vectors(b, start);
  const auto attempt = [&] {
    if (start.size() != 0) system_->put(start, System::kSecondX, limits.float32);
    std::unique_ptr<Iteration> iteration = std::move(iteration_);
    Refined refined =
        refine(*system_, *iteration, start.size() != 0, limits,
               limits.max_iterations.value_or(std::max<std::size_t>(10 * rows_, 1000)), options_);
    iteration_ = std::move(iteration);
    return refined;
  };
  const Seconds earlier = setup_time_;
  Refined refined = attempt();
  Report& report = refined.report;
  const bool may_do_better =
      report.ending != Ending::converged && report.ending != Ending::iteration_limit;
  if (may_do_better && options_.method == Method::bicgstab_or_gmres && method_ != Method::gmres) {
    take_up(Method::gmres);
    refined = attempt();
  }
  take(refined.x);
  report.method = method_;
  report.nodes = iteration_->nodes();
  report.setup_time = earlier + (Clock::now() - began) - report.solve_time;
  return std::move(report);
}

Solution Solver::solve(const Numbers& b, const std::optional<Limits>& limits,
                       const Numbers& start) {
  std::vector<double> x;
  Report report = run(b, limits.value_or(options_), start,
                      [&](System::Vector found) { x = system_->get(found); });
  return {std::move(report), std::move(x)};
}

Report Solver::solve_into(const RawBuffer& x, const Numbers& b, std::optional<Limits> limits,
                          const Numbers& start) {
  require_vector(x, rows_, "x");
  if (x.is_read_only()) refuse("x is read-only");
  admit(x);
  if (!limits) limits = options_;
  limits->float32 |= x.element().scalar == Scalar::f32;
  return run(b, *limits, start, [&](System::Vector found) { system_->get(found, x); });
}

std::vector<Report> Solver::solve_columns(const RawBuffer& x, const RawBuffer& b,
                                          const std::optional<Limits>& limits,
                                          const std::optional<RawBuffer>& start) {
  const auto columns = [](const RawBuffer& all) {
    if (all.axes().size() != 2) refuse("columns need two axes, not {}", all.axes().size());
    return all.axes()[1].extent;
  };
  if (columns(x) != columns(b) || (start && columns(*start) != columns(b)))
    refuse("x and the start need a column for each of the {} right-hand sides", columns(b));
  const auto start_of = [&](std::size_t k) { return start ? Numbers(start->at(k, 1)) : Numbers(); };
  // x may be b, so nothing is written before every column has passed.
  for (std::size_t k = 1; k < columns(b); ++k) take_vectors(b.at(k, 1), start_of(k));
  std::vector<Report> reports;
  reports.reserve(columns(b));
  for (std::size_t k = 0; k < columns(b); ++k)
    reports.push_back(solve_into(x.at(k, 1), b.at(k, 1), limits, start_of(k)));
  return reports;
}

Solution solve(const Device& device, const Matrix& matrix, const std::vector<double>& b,
               const Options& options) {
  return Solver(device, matrix, options).solve(b);
}

}  // namespace reside::sparse
