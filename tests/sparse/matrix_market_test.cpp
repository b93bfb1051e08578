#include <reside/sparse_matrix.hpp>
#include <sstream>

#include "reference.hpp"

namespace {

namespace sparse = reside::sparse;

using Dense = std::vector<std::vector<double>>;

Dense dense(const sparse::Entries& entries) {
  Dense rows(entries.rows, std::vector<double>(entries.columns));
  for (const auto& [row, column, value] : entries.items) rows.at(row).at(column) += value;
  return rows;
}

sparse::Entries read(const std::string& text) {
  std::istringstream in(text);
  return sparse::read_matrix_market(in, "m.mtx");
}

const std::string kGeneral = "%%MatrixMarket matrix coordinate real general\n";
const std::string kSymmetric = "%%MatrixMarket matrix coordinate real symmetric\n";

TEST(MatrixMarket, ReadsTheSameMatrixInEveryForm) {
  for (const std::string& text :
       {kSymmetric + "2 2 3\n1 1 4\n2 1 -1\n2 2 3\n", kSymmetric + "2 2 3\n1 2 -1\n1 1 4\n2 2 3",
        kGeneral + "% note\n\n2 2 5\n1 1 1.5\n1 2 -1\n2 1 -1\n2 2 3 % note\n1 1 +25D-1\n\n",
        std::string("\xEF\xBB\xBF\r\n  %matrixmarket MATRIX Coordinate Integer Hermitian \r\n\t2 2 "
                    "3\r\n1\t1\t4\r\n\r\n2 1 -1\r\n2 2 3\r\n"),
        std::string("%%MatrixMarket matrix array real symmetric\r2 2\r4\r-1\r3\r"),
        std::string("%%MatrixMarket matrix array double general\n2 2\n.4E1\n-1\n-1\n3.\n")}) {
    EXPECT_EQ(dense(read(text)), (Dense{{4, -1}, {-1, 3}})) << text;
  }
  EXPECT_EQ(dense(read("%%MatrixMarket matrix coordinate pattern skew-symmetric\n2 2 1\n2 1\n")),
            (Dense{{0, -1}, {1, 0}}));
  EXPECT_EQ(dense(read("%%MatrixMarket vector coordinate real general\n3 1\n2 7\n")),
            (Dense{{0}, {7}, {0}}));
}

TEST(MatrixMarket, NamesWhatIsWrong) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "m.mtx:1: the file is empty"},
           {"1 1 1\n", "starts with a line such as"},
           {kGeneral, "cut short"},
           {kGeneral + "2 2 2\n1 1 1\n", "cut short: it has 1 of the 2"},
           {kGeneral + "2 2 2\n1 1 1\n2 2", "cut short"},
           {kGeneral + "1 1 1\n1 1 1\n1 1 1\n", "goes on after"},
           {kGeneral + "2 2 1\n3 1 1\n", "m.mtx:3: the index 3"},
           {kGeneral + "2 2 1\n0 1 1\n", "index 0"},
           {kGeneral + "2 2 1\n1 1 1,5\n", "\"1,5\" is not a number"},
           {kGeneral + "-2 2 1\n", "\"-2\""},
           {kGeneral + "2 2\n", "ROWS COLUMNS ENTRIES"},
           {kGeneral + "2000000000 2000000000 1\n1 1 1\n", "too large"},
           {kGeneral + "2 2 99999999999999999999999\n", "too large"},
           {"%%MatrixMarket matrix array real general\n100000 100000\n", "too large"},
           {"%%MatrixMarket matrix array complex general\n", "complex"},
           {kSymmetric + "2 2 2\n1 2 1\n2 1 1\n", "both (2, 1) and (1, 2)"},
           {kGeneral + "2 3 1\n1 1 1\n", "rectangular (2 x 3)"},
           {kGeneral + "2 2 0\n", "empty"},
           {kGeneral + "2 2 3\n1 1 1\n2 2 1\n1 2 0.5\n",
            "not symmetric: (1, 2) is 0.5, but (2, 1) is 0"},
           {kGeneral + "1 1 1\n1 1 nan\n", "finite"}}) {
    EXPECT_THAT(message_of([source = text] { sparse::symmetric_matrix(read(source), "m.mtx"); }),
                HasSubstr(cause));
  }
}

TEST(MatrixMarket, SeesAMissingDiagonalWithoutMemoryForItsRows) {
  EXPECT_THAT(message_of<sparse::Unsolved>([] {
                sparse::symmetric_matrix(read(kGeneral + "99999999 99999999 1\n1 1 1\n"), "m.mtx");
              }),
              HasSubstr("(2, 2) is 0"));
}

TEST(MatrixMarket, WritesColumnsThatReadBackToTheSameBits) {
  std::mt19937_64 random(5);
  auto column = reference::draw_many<double>(reference::Mix::any_bits, 1000, random);
  std::erase_if(column, [](double value) { return !std::isfinite(value); });
  column.insert(column.end(), {-0.0, 5e-324, 1.0 / 3});
  std::vector<double> back;
  for (const sparse::Entry& entry : read(sparse::format_matrix_market(column)).items)
    back.push_back(entry.value);
  EXPECT_EQ(bits_of(back), bits_of(column));
}

TEST(MatrixMarket, ReadsThePublicSamples) {
  if (public_data().empty()) GTEST_SKIP() << "the public matrices are absent";
  int twins = 0;
  for (const auto& entry : fs::directory_iterator(public_data() / "matrix-market")) {
    const std::string text = reside::detail::read_file(entry.path(), 1 << 20);
    if (text.substr(0, 60).find("complex") != std::string::npos) {
      EXPECT_THAT(message_of([&] { read(text); }), HasSubstr("complex"));
      continue;
    }
    const Dense matrix = dense(sparse::read_matrix_market(entry.path()));
    EXPECT_FALSE(matrix.empty()) << entry.path();
    for (const char* suffix : {"_general.mtx", "_general_zero.mtx"}) {
      const fs::path twin = fs::path(entry.path()).replace_extension().concat(suffix);
      if (!fs::exists(twin)) continue;
      ++twins;
      EXPECT_EQ(dense(sparse::read_matrix_market(twin)), matrix) << twin;
    }
  }
  EXPECT_GE(twins, 5);
}

}  // namespace
