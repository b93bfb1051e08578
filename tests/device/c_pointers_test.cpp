#include <numeric>

#include "compile/void_pointers.hpp"
#include "support.hpp"

namespace {

class CPointers : public OnEachDevice {
 public:
  /// The ops of tests/programs/c_pointers.c.
  enum PointerOp : unsigned { kLanes = 2, kOperators, kPointers, kLocked, kSleep, kMistake };
  static constexpr unsigned kThreads = 96;

  static reside::Program program() {
    return test_program(
        "c_pointers.c", 1, kThreads / 32,
        "view_bytes = 4096\nshared_bytes = 400\nscratch_bytes = 4000\ncounters = ['turns']");
  }

 protected:
  static void expect_row(const reside::Mesh& mesh, std::size_t row,
                         const std::function<unsigned(unsigned)>& of_thread) {
    for (unsigned t = 0; t < kThreads; ++t)
      ASSERT_EQ(mesh.view().get<unsigned>(256 + 4 * (row * kThreads + t)), of_thread(t))
          << "row " << row << ", thread " << t;
  }
};

TEST_P(CPointers, LanesPassValuesAsInPtx) {
  reside::Mesh mesh = device().load(program());
  mesh.submit("task", kLanes, 0).wait();
  expect_row(mesh, 0, [](unsigned t) { return 1005 + t / 32 * 32; });
  expect_row(mesh, 1, [](unsigned t) { return 1000 + (t ^ 9); });
  expect_row(mesh, 2, [](unsigned t) { return 1000 + (t % 32 < 3 ? t : t - 3); });
  expect_row(mesh, 3, [](unsigned) { return 0x49249249; });
  expect_row(mesh, 4, [](unsigned t) { return 1000 + (t | 31); });
  expect_row(mesh, 5, [](unsigned) { return 1; });
  expect_row(mesh, 6, [](unsigned) { return 10; });
  EXPECT_EQ(mesh.submit("task", kSleep, 300'000).wait().as<int>(), 1);
}

TEST_P(CPointers, CollectivesTakeAnyOperator) {
  std::vector<unsigned> x(kThreads);
  for (unsigned t = 0; t < kThreads; ++t) x[t] = (t * 37 + 11) % 101;
  const auto warp_of = [&](unsigned t) {
    return std::span(x).subspan(std::size_t{t} / 32 * 32, 32);
  };
  std::vector<unsigned> scanned = x;
  for (unsigned distance = 1; distance < 32; distance *= 2) {
    for (unsigned t = kThreads; t-- > 0;)
      scanned[t] += t % 32 >= distance ? 3 * scanned[t - distance] : 0;
  }
  reside::Mesh mesh = device().load(program());
  mesh.submit("task", kOperators, 0).wait();
  expect_row(mesh, 0, [&](unsigned) { return std::ranges::min(x) + 5; });
  expect_row(mesh, 1, [&](unsigned) { return std::reduce(x.begin(), x.end()); });
  expect_row(mesh, 2, [](unsigned) { return 0; });
  expect_row(mesh, 3, [&](unsigned t) { return std::ranges::max(std::span(x).first(t + 1)); });
  expect_row(mesh, 4,
             [&](unsigned t) { return t == 0 ? 777 : std::ranges::min(std::span(x).first(t)); });
  expect_row(mesh, 5, [&](unsigned t) { return std::ranges::max(warp_of(t)); });
  expect_row(mesh, 6,
             [&](unsigned t) { return std::reduce(warp_of(t).begin(), warp_of(t).end()); });
  expect_row(mesh, 7, [&](unsigned t) { return scanned[t]; });
  expect_row(mesh, 8, [](unsigned) { return 4; });
}

TEST_P(CPointers, ReachSharedMemoryScratchAndPartsOfViews) {
  reside::Mesh mesh = device().load(program());
  mesh.submit("task", kPointers, 0).wait();
  for (const auto& [row, times, plus] : {std::tuple{0, 1, 100},
                                         {1, 1, 100},
                                         {2, 1, 0},
                                         {3, 1, 0},
                                         {4, 0x101, 0},
                                         {5, 0, 3994},
                                         {6, 0, 4400}})
    expect_row(mesh, row,
               [a = times, b = plus](unsigned t) { return a * ((t + 1) % kThreads) + b; });
}

TEST_P(CPointers, MakeALockOfAtomics) {
  reside::Mesh mesh = device().load(program());
  EXPECT_EQ(mesh.submit("task", kLocked, 1).wait().as<int>(), 303);
  EXPECT_EQ(mesh.view().get<unsigned>(8), 0xffff);
  EXPECT_EQ(mesh.view().get<unsigned>(24), 2 * kThreads);
}

TEST_P(CPointers, MistakesNameTheirLine) {
  using Kind = reside::Fault::Kind;
  reside::Mesh mesh = device().load(program());
  for (unsigned which = 0;
       const auto& [mark, kind, cause] : {std::tuple{"trap", Kind::assertion, "mesh_rt_trap"},
                                          {"misaligned", Kind::access, "2 past a multiple of 4"},
                                          {"no part", Kind::access, "reached outside the view"},
                                          {"past", Kind::access, "4 bytes at offset 4, of 4"},
                                          {"odd", Kind::access, "misaligned"},
                                          {"barrier", Kind::divergence, "had already returned"},
                                          {"spin", Kind::deadline, "deadline"}}) {
    try {
      mesh.submit({.deadline = reside::Seconds(kind == Kind::deadline ? 0.2 : 30)}, "task",
                  kMistake, which++)
          .wait();
      ADD_FAILURE() << "no fault for " << mark;
    } catch (const reside::Fault& fault) {
      EXPECT_EQ(fault.kind(), kind) << fault.what();
      EXPECT_EQ(fault.line(), marked_line("c_pointers.c", mark)) << fault.what();
      EXPECT_THAT(fault.what(), HasSubstr(cause));
    }
    mesh.reset();
  }
}

DEVICE_SUITE(CPointers);

TEST(CAtomics, OrderMemoryForCheckOnlyWithTheirFence) {
  const auto check = [](unsigned fenced) {
    return reside::check(CPointers::program(), [&](reside::Trial& trial) {
      trial.run("task", CPointers::kPointers, 0);
      trial.run("task", CPointers::kSleep, 2000);
      trial.run("task", CPointers::kLocked, fenced);
    });
  };
  const reside::CheckReport right = check(1);
  EXPECT_TRUE(right.passed()) << right.finding.value().message;
  EXPECT_EQ(check(0).finding.value().kind, reside::Finding::Kind::race);
}

TEST(CSources, ConvertOnlyTheirVoidPointersForAGpu) {
  const auto rewritten = [](const std::string& body) {
    reside::Program::Files files{
        {"a.h", "struct s { void* const u; };\nint f(int* p) { return 0; }\n#define M(x) x\n"},
        {"a.c", "void g(void) {" + body + "}"}};
    reside::detail::rewrite_void_pointers(files);
    return files["a.c"].substr(14, files["a.c"].size() - 15);
  };
  EXPECT_EQ(rewritten("int* p = a->b.u;"), "int* p = mesh_rt_convertible(a->b.u);");
  EXPECT_EQ(rewritten("p = a[i[0]][1].u;"), "p = mesh_rt_convertible(a[i[0]][1].u);");
  EXPECT_EQ(rewritten("void *x, *y; p = y;"), "void *x, *y; p = mesh_rt_convertible(y);");
  EXPECT_EQ(rewritten("\n#define S(u) \\\n p = u;\np = u;"),
            "\n#define S(u) \\\n p = u;\np = mesh_rt_convertible(u);");
  EXPECT_EQ(rewritten("return u;"), "return mesh_rt_convertible(u);");
  EXPECT_EQ(rewritten("f(u);"), "f(mesh_rt_convertible(u));");
  for (const char* text : {"x = p == u;", "x += u;", "M(u);", "printf(\"%p\", u);", "int v, u;",
                           "p = (int*)(u);", "if (u) {}", "p = &u;", "f(sizeof(u));", "p = v;"})
    EXPECT_EQ(rewritten(text), text);
}

}  // namespace
