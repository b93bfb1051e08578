// reside-cg: its flags, its report and its exit status.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <nlohmann/json.hpp>
#include <numeric>

#include "cli/launch.hpp"
#include "cli/progress_lines.hpp"
#include "support/output_file.hpp"
#include "support/text.hpp"

namespace {

namespace sparse = reside::sparse;
using reside::detail::refuse;
using sparse::Unsolved;
using Json = nlohmann::ordered_json;
using Ranks = std::optional<reside::Communicator>;

struct Request {
  std::string matrix;
  std::optional<std::uint64_t> poisson;
  std::string device = "auto";
  std::string method = "auto";
  std::string preconditioner = "jacobi";
  std::string rhs;
  std::string out;
  bool json = false;
  sparse::Options options;
};

template <class T>
CLI::Option* add_count(CLI::App& app, const std::string& name, std::optional<T>& count,
                       const std::string& help) {
  const auto read = [name, &count](const std::string& text) {
    try {
      count = reside::Value::parse(text).as<T>();
    } catch (const reside::Error&) {
      refuse("{} takes a whole number with no sign, not \"{}\"", name, text);
    }
  };
  return app.add_option_function<std::string>(name, read, help)->type_name("N");
}

/// Returns false if the user only asked for help.
bool parse(int argc, char** argv, Request& request) {
  CLI::App app(
      "Solves Ax = b in float64, as one resident task. x has the same bits on every run and every "
      "device.",
      "reside-cg");
  app.footer(
      "Exit status: 0 converged, 1 not converged or not positive definite, 2 bad usage or "
      "input.\n\n"
      "Examples:\n  reside-cg --poisson 256\n  reside-cg stiffness.mtx --rhs load.mtx --out "
      "x.mtx\n  mpirun -n 4 reside-cg --poisson 4096");
  CLI::Option* matrix =
      app.add_option("MATRIX", request.matrix, "A Matrix Market file, which may be .gz")
          ->type_name("FILE");
  add_count(app, "--poisson", request.poisson,
            "Generate the five-point Poisson matrix of an N x N grid instead")
      ->excludes(matrix);
  app.add_option("--method", request.method,
                 "auto (the default) takes cg for a symmetric matrix, and otherwise bicgstab, or "
                 "gmres if that fails")
      ->check(CLI::IsMember({"auto", "cg", "bicgstab", "gmres"}));
  app.add_option("--preconditioner", request.preconditioner, "Default: jacobi")
      ->check(CLI::IsMember(sparse::preconditioners()));
  app.add_option("--restart", request.options.restart, "Of gmres (default 30)")->type_name("N");
  app.add_option("--device", request.device, "auto (the default), cpu, cuda[:N] or hip[:N]")
      ->type_name("D");
  add_count(app, "--nodes", request.options.nodes,
            "How many nodes to use (default: to suit the matrix)");
  app.add_option("--rhs", request.rhs,
                 "b, as a Matrix Market column or plain numbers (default: A times ones)")
      ->type_name("FILE");
  app.add_option("--tol", request.options.tolerance,
                 "Stop at ||b - Ax|| <= TOL ||b|| (default 1e-8)")
      ->type_name("TOL");
  add_count(app, "--max-iterations", request.options.max_iterations,
            "Default: ten times the rows, and at least 1000");
  app.add_option_function<double>(
         "--deadline", [&](double seconds) { request.options.deadline = reside::Seconds(seconds); },
         "How long the solve may run (default 86400)")
      ->type_name("SECONDS");
  app.add_option("--out", request.out, "Write x as a Matrix Market array")->type_name("FILE");
  app.add_flag("--json", request.json, "Print one JSON object");
  // Known before parsing, so that a usage error is JSON too.
  request.json = std::ranges::count(argv, argv + argc, std::string_view("--json")) != 0;
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    app.exit(help);
    return false;
  } catch (const CLI::ParseError& error) {
    refuse("{}\nRun with --help to see the usage.", error.what());
  }
  if (request.matrix.empty() && !request.poisson)
    refuse("give a Matrix Market file, or --poisson N. Run with --help to see the usage.");
  return true;
}

void require_convergence(const sparse::Solution& solution, double tolerance) {
  const std::string state =
      fmt::format("the residual is {:.3g} after {} iterations, and the tolerance is {:.3g}",
                  solution.relative_residual, solution.iterations, tolerance);
  switch (solution.ending) {
    case sparse::Ending::converged: return;
    case sparse::Ending::iteration_limit:
      throw Unsolved("no convergence: " + state + ". Raise --max-iterations or --tol.");
    case sparse::Ending::stalled:
      throw Unsolved("no convergence: " + state +
                     ". Rounding allows no better for this matrix, so raise --tol.");
    case sparse::Ending::overflow:
      throw Unsolved(
          "no convergence: the values overflowed float64. Rescale the matrix, and check that it is "
          "positive definite.");
    case sparse::Ending::underflow:
      throw Unsolved("no convergence: x is too small for float64. Rescale the matrix or b.");
    case sparse::Ending::breakdown:
      throw Unsolved(
          "no convergence: the method broke down, and " + state +
          ". Try another --method or --preconditioner, or check that the matrix isn't singular.");
    case sparse::Ending::not_positive_definite:
      throw Unsolved(
          fmt::format("the matrix is not positive definite: iteration {} found a direction p with "
                      "p'Ap <= 0. Conjugate gradients can't solve it, so try --method gmres.",
                      solution.iterations + 1));
  }
}

/// With ranks, the matrix and b have this one's rows.
struct Problem {
  sparse::Matrix matrix;
  std::vector<double> b;
  std::uint64_t rows = 0;
  std::uint64_t nonzeros = 0;
};

/// It also settles the method.
template <class... OneOrNone>
Problem read_problem(Request& request, const OneOrNone&... ranks) {
  const auto total = [&](std::uint64_t own) {
    for (const std::vector<std::uint64_t>& all :
         std::vector<std::vector<std::uint64_t>>{ranks.gather(own)...})
      own = std::reduce(all.begin(), all.end());
    return own;
  };
  sparse::Method& method = request.options.method;
  if (request.method != "auto") method = sparse::methods().at(request.method);
  Problem problem;
  auto& [matrix, b, rows, nonzeros] = problem;
  if (request.poisson) {
    matrix = sparse::poisson_matrix(ranks..., *request.poisson);
  } else {
    auto entries = sparse::read_matrix_market(ranks..., request.matrix);
    if (request.method == "auto" && !sparse::is_symmetric(ranks..., entries))
      method = sparse::Method::bicgstab_or_gmres;
    matrix = method == sparse::Method::cg
                 ? sparse::symmetric_matrix(ranks..., std::move(entries), request.matrix)
                 : sparse::general_matrix(ranks..., std::move(entries), request.matrix);
  }
  rows = total(matrix.rows());
  nonzeros = total(matrix.values.size());
  b = request.rhs.empty() ? matrix.row_sums() : sparse::read_vector(ranks..., request.rhs, rows);
  if (request.rhs.empty() && total(std::ranges::count(b, 0.0)) == rows) {
    throw Unsolved(
        "the matrix is not positive definite: it is singular, because every row adds up to 0");
  }
  return problem;
}

/// Ranks that were each meant to solve a system of their own must not mix them.
void require_same_problem(const reside::Communicator& ranks, const Request& request) {
  const Json problem{request.matrix, request.poisson.value_or(0), request.method, request.rhs,
                     request.out};
  const std::vector<std::size_t> all = ranks.gather(std::hash<Json>()(problem));
  if (std::ranges::count(all, all[0]) != std::ssize(all))
    refuse(
        "the ranks solve one system together, so all need the same matrix, --method, --rhs and "
        "--out");
}

/// All of x, on rank 0.
std::vector<double> collect(const reside::Communicator& ranks, std::vector<double> own) {
  std::vector<std::vector<double>> lists(ranks.size());
  lists[0] = std::move(own);
  std::vector<double> x;
  for (const std::vector<double>& list : ranks.all_to_all(lists))
    x.insert(x.end(), list.begin(), list.end());
  return x;
}

void run(Request& request, const Ranks& ranks, Json& json) {
  const bool speaks = !ranks || ranks->rank() == 0;
  const auto say = [&](const std::string& line) {
    if (speaks && !request.json) std::cout << line << '\n' << std::flush;
  };
  if (ranks) require_same_problem(*ranks, request);
  std::optional<reside::detail::OutputFile> out;
  if (speaks && !request.out.empty())
    out.emplace(request.out, std::vector<std::filesystem::path>{request.matrix, request.rhs});
  const reside::Device device =
      ranks ? ranks->device(request.device) : reside::Device::open(request.device);
  json["device"] = device.info().id;
  const auto [matrix, b, rows, nonzeros] =
      ranks ? read_problem(request, *ranks) : read_problem(request);
  request.options.preconditioner = sparse::preconditioners().at(request.preconditioner);
  say(fmt::format("{} rows and {} non-zeros, on {} ({}){}", rows, nonzeros, device.info().id,
                  device.info().name,
                  ranks ? fmt::format(" as the first of {} ranks", ranks->size()) : ""));

  const bool terminal = speaks && isatty(STDERR_FILENO) != 0;
  if (speaks) request.options.on_progress = reside::cli::ProgressLines(std::cerr, terminal);
  sparse::Solution solution = ranks
                                  ? sparse::Solver(device, *ranks, matrix, request.options).solve(b)
                                  : sparse::solve(device, matrix, b, request.options);
  if (terminal) std::cerr << "\033[K";
  const auto method = std::ranges::find_if(
      sparse::methods(), [&](const auto& each) { return each.second == solution.method; });
  json.update({{"method", method->first},
               {"converged", solution.ending == sparse::Ending::converged},
               {"iterations", solution.iterations},
               {"relative_residual", solution.relative_residual},
               {"rows", rows},
               {"nonzeros", nonzeros},
               {"ranks", ranks ? ranks->size() : 1},
               {"nodes", solution.nodes},
               {"setup_seconds", solution.setup_time.count()},
               {"solve_seconds", solution.solve_time.count()}});
  if (ranks && !request.out.empty()) solution.x = collect(*ranks, std::move(solution.x));
  if (out && !solution.broke_down()) out->write(sparse::format_matrix_market(solution.x));
  if (ranks) ranks->gather(0);  // No rank may end the job before the file is whole.
  require_convergence(solution, request.options.tolerance);
  say(fmt::format(
      "converged in {1} iterations to a relative residual of {2:.3g}, by {0}\nsolve {3:.3f} ms on "
      "{4} nodes, "
      "set-up {5:.0f} ms",
      method->first, solution.iterations, solution.relative_residual,
      solution.solve_time.count() * 1e3, solution.nodes, solution.setup_time.count() * 1e3));
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): only if reporting an error runs out of memory.
int main(int argc, char** argv) {
  Request request;
  Json json{{"converged", false}, {"iterations", 0}, {"relative_residual", nullptr}};
  Ranks ranks;
  int status = 0;
  const auto fail = [&](int code, const char* message) {
    json["error"] = message;
    status = code;
  };
  try {
    if (!parse(argc, argv, request)) return 0;
    ranks = reside::cli::join_ranks(argv);
    run(request, ranks, json);
  } catch (const sparse::Unsolved& error) {
    fail(1, error.what());
  } catch (const reside::Fault& error) {
    fail(1, error.what());
  } catch (const reside::RankError& error) {
    fail(1, error.what());
  } catch (const std::bad_alloc&) {
    fail(2, "the matrix is too large for this machine's memory");
  } catch (const std::exception& error) {
    fail(2, error.what());
  }
  reside::cli::leave_ranks(status, ranks, [&] {
    if (status != 0) std::cerr << "error: " << json["error"].get<std::string>() << '\n';
    if (request.json)
      std::cout << json.dump(2, ' ', false, Json::error_handler_t::replace) << '\n' << std::flush;
  });
  return status;
}
