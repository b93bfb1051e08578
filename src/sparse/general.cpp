// The host's side of program/general.cpp.
#include "sparse/iteration.hpp"
#include "sparse/preconditioner.hpp"
#include "sparse/program/cycle.hpp"
#include "support/text.hpp"

namespace reside::sparse {
namespace {

constexpr unsigned kBlockRows = 8;

bool has_cycle(const Options& options) {
  return options.inverse || options.preconditioner == Preconditioner::block_jacobi ||
         options.preconditioner == Preconditioner::amg;
}

Mesh load_general(const Device& device, const Matrix& matrix, Method method,
                  const Options& options) {
  const bool on_cpu = device.info().id == "cpu";
  Program::Files files = program_files();
  files["program.cpp"] = files.at("general.cpp");
  Program program = Program::from_files("krylov", files);
  Manifest& manifest = program.manifest();
  manifest.name = "krylov";
  manifest.shared_bytes = 0;
  // A thread for each row. A core's share must outweigh its meetings with the others.
  const std::size_t busy = on_cpu ? matrix.rows() / 4096 : (matrix.rows() + 255) / 256;
  manifest.nodes =
      options.nodes.value_or(std::clamp<std::size_t>(busy, 1, device.info().multiprocessors));
  const bool is_large = matrix.rows() > std::size_t{512} * *manifest.nodes;
  manifest.warps = on_cpu || *manifest.nodes > device.info().multiprocessors ? 1
                   : is_large                                                ? 16
                                                                             : 8;
  const unsigned number = method == Method::cg ? 0 : method == Method::bicgstab ? 1 : 2;
  return device.load(program, {{"method", number}, {"cycles", has_cycle(options)}},
                     options.deadline);
}

Rows append(Matrix& all, const Matrix& more) {
  const std::size_t before = all.values.size();
  if (before + more.values.size() > UINT32_MAX)
    detail::refuse("the matrix and its preconditioner have more than 2^32 entries");
  const Rows rows{static_cast<unsigned>(all.rows()), static_cast<unsigned>(more.rows())};
  for (const std::uint32_t end : std::span(more.starts).subspan(1))
    all.starts.push_back(before + end);
  all.columns.insert(all.columns.end(), more.columns.begin(), more.columns.end());
  all.values.insert(all.values.end(), more.values.begin(), more.values.end());
  return rows;
}

/// Divides by a power of two that brings the largest value near 1, and returns its exponent.
int normalise(Matrix& matrix) {
  const double largest = largest_magnitude(matrix.values);
  const int exponent = largest == 0 ? 0 : std::ilogb(largest);
  for (double& value : matrix.values) value = std::ldexp(value, -exponent);
  return exponent;
}

class GeneralIteration : public Iteration {
 public:
  GeneralIteration(const Device& device, const Matrix& matrix, Method method,
                   const Options& options)
      : Iteration(load_general(device, matrix, method, options)),
        device_(device),
        options_(options),
        restart_(std::min<std::size_t>(options.restart, matrix.rows())),
        work_(device.allocate<double>(method == Method::gmres
                                          ? (restart_ + 3) * matrix.rows() +
                                                std::size_t{restart_ + 1} * (restart_ + 4)
                                          : 7 * matrix.rows())),
        b_(device.allocate<double>(matrix.rows())),
        x_(device.allocate<double>(matrix.rows() + kGeneralOutcomes)) {
    GeneralIteration::update(matrix);
  }

  void update(const Matrix& matrix) override {
    Matrix all = matrix;
    exponent_ = normalise(all);
    std::vector<Level> levels;
    std::vector<double> weights;
    if (has_cycle(options_)) {
      add_cycle(all, levels, weights);
    } else {
      weights = options_.preconditioner == Preconditioner::none ? std::vector<double>(all.rows(), 1)
                                                                : jacobi_weights(all);
    }
    const std::size_t vectors =
        levels.empty() ? 0 : std::size_t{3} * (levels.back().first + levels.back().matrix.count);
    buffers_ = {device_.upload(all.starts),
                device_.upload(all.columns),
                device_.upload(all.values),
                device_.upload(levels),
                device_.upload(weights),
                device_.allocate<double>(vectors),
                work_,
                b_,
                x_};
  }

 private:
  void add_cycle(Matrix& all, std::vector<Level>& levels, std::vector<double>& weights) const {
    const bool is_multigrid = !options_.inverse && options_.preconditioner == Preconditioner::amg;
    const std::vector<Coarsening> steps = is_multigrid ? coarsen(all) : std::vector<Coarsening>();
    const Matrix& coarsest = steps.empty() ? all : steps.back().coarse;
    Matrix inverse = options_.inverse
                         ? *options_.inverse
                         : block_inverse(coarsest, is_multigrid && coarsest.rows() <= kCoarsestRows
                                                       ? kCoarsestRows
                                                       : kBlockRows);
    if (options_.inverse) normalise(inverse);
    Rows rows{0, static_cast<unsigned>(all.rows())};
    for (const Coarsening& step : steps) {
      levels.push_back({rows, append(all, step.down), append(all, step.up),
                        static_cast<unsigned>(weights.size())});
      weights.insert(weights.end(), step.weights.begin(), step.weights.end());
      rows = append(all, step.coarse);
    }
    levels.push_back({append(all, inverse), {}, {}, static_cast<unsigned>(weights.size())});
  }

  std::vector<Argument> prepare(const std::vector<double>& b) override {
    b_.upload(b);
    std::vector<Argument> arguments(buffers_.begin(), buffers_.end());
    arguments.emplace_back(restart_);
    return arguments;
  }

  std::vector<double> collect() override { return x_.download(); }

  Device device_;
  Options options_;
  unsigned restart_;
  Buffer<double> work_;
  Buffer<double> b_;
  Buffer<double> x_;
  std::vector<RawBuffer> buffers_;  ///< The task's, in order.
};

}  // namespace

std::unique_ptr<Iteration> general_iteration(const Device& device, const Matrix& matrix,
                                             Method method, const Options& options) {
  return std::make_unique<GeneralIteration>(device, matrix, method, options);
}

}  // namespace reside::sparse
