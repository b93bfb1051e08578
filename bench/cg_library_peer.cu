// Textbook conjugate gradients from cuSPARSE and cuBLAS. Scalars stay on the device, and two small
// kernels stand for the vector updates, which would take five calls.
#include <cublas_v2.h>
#include <cusparse.h>

#include "graph_support.cuh"

namespace bench {

void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS)
    throw reside::Error(std::string("the peer failed: ") + cusparseGetErrorString(status));
}

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw reside::Error(std::string("the peer failed: ") + cublasGetStatusString(status));
}

namespace {

constexpr unsigned kThreads = 256;

struct Vectors {
  unsigned size;
  const double* d;
  double *x, *r, *z, *p, *q;
};

__global__ void advance(Vectors v, const double* rz, const double* pq) {
  let_next_start();
  await_previous();
  const unsigned i = blockIdx.x * kThreads + threadIdx.x;
  if (i >= v.size) return;
  const double alpha = *rz / *pq;
  const double r = v.r[i] - alpha * v.q[i];
  const double z = v.d[i] * r;
  v.x[i] += alpha * v.p[i];
  v.r[i] = r;
  v.z[i] = z;
}

__global__ void turn(Vectors v, const double* rz, const double* previous_rz) {
  await_previous();
  const unsigned i = blockIdx.x * kThreads + threadIdx.x;
  if (i < v.size) v.p[i] = v.z[i] + *rz / *previous_rz * v.p[i];
}

}  // namespace

GraphRun<double> library_cg(const SparseSystem& system, unsigned iterations) {
  const auto n = static_cast<int>(system.b.size());
  std::vector<double> first_z = system.b;
  for (int i = 0; i < n; ++i) first_z[i] *= system.inverse_diagonal[i];
  const DeviceArray starts(system.starts);
  const DeviceArray columns(system.columns);
  const DeviceArray values(system.values);
  const DeviceArray d(system.inverse_diagonal);
  const DeviceArray<double> x(n);
  const DeviceArray<double> r(n);
  const DeviceArray<double> z(n);
  const DeviceArray<double> p(n);
  const DeviceArray<double> q(n);
  const DeviceArray<double> scalars(3);
  const Vectors vectors{
      static_cast<unsigned>(n), d.get(), x.get(), r.get(), z.get(), p.get(), q.get()};
  const auto reset = [&] {
    x.clear();
    r.upload(system.b.data());
    p.upload(first_z.data());
  };

  cublasHandle_t blas = nullptr;
  cusparseHandle_t sparse = nullptr;
  constexpr std::size_t kWorkspaceBytes = 32 << 20;
  const DeviceArray<char> workspace(kWorkspaceBytes);
  check(cublasCreate(&blas));
  check(cublasSetStream(blas, cudaStreamPerThread));
  check(cublasSetWorkspace(blas, workspace.get(), kWorkspaceBytes));
  check(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
  check(cusparseCreate(&sparse));
  check(cusparseSetStream(sparse, cudaStreamPerThread));
  cusparseSpMatDescr_t matrix = nullptr;
  cusparseDnVecDescr_t from = nullptr;
  cusparseDnVecDescr_t to = nullptr;
  check(cusparseCreateCsr(&matrix, n, n, static_cast<std::int64_t>(system.values.size()),
                          starts.get(), columns.get(), values.get(), CUSPARSE_INDEX_32I,
                          CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  check(cusparseCreateDnVec(&from, n, p.get(), CUDA_R_64F));
  check(cusparseCreateDnVec(&to, n, q.get(), CUDA_R_64F));
  const double one = 1;
  const double zero = 0;
  const auto product = [&](auto function, auto* last) {
    check(function(sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, from, &zero, to,
                   CUDA_R_64F, CUSPARSE_SPMV_ALG_DEFAULT, last));
  };
  std::size_t bytes = 0;
  product(cusparseSpMV_bufferSize, &bytes);
  const DeviceArray<char> buffer(bytes + 1);
  product(cusparseSpMV_preprocess, buffer.get());

  const unsigned blocks = (n + kThreads - 1) / kThreads;
  const auto rz = [&](unsigned i) { return scalars.get() + i % 2; };
  double* const pq = scalars.get() + 2;
  const auto enqueue = [&] {
    check(cublasDdot(blas, n, r.get(), 1, p.get(), 1, rz(0)));
    for (unsigned i = 0; i < iterations; ++i) {
      product(cusparseSpMV, buffer.get());
      check(cublasDdot(blas, n, p.get(), 1, q.get(), 1, pq));
      launch_overlapped(advance, blocks, kThreads, vectors, rz(i), pq);
      check(cublasDdot(blas, n, r.get(), 1, z.get(), 1, rz(i + 1)));
      launch_overlapped(turn, blocks, kThreads, vectors, rz(i + 1), rz(i));
    }
  };
  GraphRun<double> best;
  try_graph(best, reset, enqueue, [&] { return x.download(); });
  check(cusparseDestroyDnVec(to));
  check(cusparseDestroyDnVec(from));
  check(cusparseDestroySpMat(matrix));
  check(cusparseDestroy(sparse));
  check(cublasDestroy(blas));
  return best;
}

}  // namespace bench
