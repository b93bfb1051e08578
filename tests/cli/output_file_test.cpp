// What every command that writes a file must leave alone.
#include <fmt/format.h>

#include <reside/probe.hpp>

#include "support.hpp"

namespace {

using testing::StartsWith;

/// Runs shell lines in a folder with a matrix, a right-hand side, a program and a report.
class InAFolder : public testing::Test {
 protected:
  InAFolder() {
    write("a.mtx", "%%MatrixMarket matrix coordinate real symmetric\n1 1 1\n1 1 4\n");
    write("b.mtx", "%%MatrixMarket matrix array real general\n1 1\n2\n");
    fs::create_directory(path("p"));
    write("p/program.toml", "nodes = 1\nwarps = 1\nview_bytes = 4\n");
    write(
        "p/program.cpp",
        "#include \"text.hpp\"\nRESIDE_INIT(reside::Node& node) { node.view().set(0, kText); }\n");
    write("p/text.hpp", "#include <reside/program.hpp>\nconstexpr unsigned kText = 0x77656976;\n");
    reside::ProbeReport report;
    report.device = {"cpu", "Some processor"};
    write("report.json", report.to_json());
  }

  fs::path path(const std::string& name) const { return folder_.path() / name; }
  void write(const std::string& name, const std::string& text) const {
    reside::detail::write_file(path(name), text);
  }
  std::string read(const std::string& name) const {
    return reside::detail::read_file(path(name), 1 << 20);
  }

  Finished shell(const std::string& line) const {
    const fs::path commands = fs::read_symlink("/proc/self/exe").parent_path();
    return reside::detail::run_process({"/bin/sh", "-c", "PATH=$0:$PATH; " + line, commands},
                                       folder_.path());
  }

 private:
  TemporaryFolder folder_;
};

struct Writer {
  const char* name;
  const char* command;  ///< With {} for the file.
  const char* writes;
};

void PrintTo(const Writer& writer, std::ostream* out) { *out << writer.name; }

class OutputFiles : public InAFolder, public testing::WithParamInterface<Writer> {
 protected:
  void write_to(const std::string& file, const std::string& redirection = "") const {
    const Finished finished =
        shell(fmt::format(fmt::runtime(GetParam().command), file) + " " + redirection);
    EXPECT_EQ(finished.status, 0) << finished.err;
  }
};

TEST_P(OutputFiles, AreAppendedToAnOpenLog) {
  for (const auto& [file, redirection] :
       {std::pair("/dev/stdout", ">> log"), {"/dev/fd/7", "7>> log"}, {"log", "2>> log"}}) {
    write("log", "earlier lines\n");
    write_to(file, redirection);
    EXPECT_THAT(read("log"), AllOf(StartsWith("earlier lines\n"), HasSubstr(GetParam().writes)))
        << file;
  }
}

TEST_P(OutputFiles, KeepTheirModesAndLinks) {
  fs::create_symlink("result", path("link"));
  write_to("link");
  for (const auto mode : {fs::perms{0600}, fs::perms{0764}}) {
    write("result", "old");
    fs::permissions(path("result"), mode);
    write_to("link");
    EXPECT_EQ(fs::status(path("result")).permissions(), mode);
    EXPECT_THAT(read("result"), HasSubstr(GetParam().writes));
  }
  EXPECT_TRUE(fs::is_symlink(path("link")));
}

INSTANTIATE_TEST_SUITE_P(
    Of, OutputFiles,
    testing::Values(Writer{"cg", "reside-cg a.mtx --device cpu --out {}", "%%MatrixMarket"},
                    Writer{"trace", "reside run p --device cpu --trace {}", "traceEvents"},
                    Writer{"view", "reside run p --device cpu --save-view {}", "view"},
                    Writer{"probe", "reside probe --report report.json --html {}", "<html"},
                    Writer{"heat", "example-heat 4 4 1 {} cpu", "PNG"}),
    [](const auto& each) { return each.param.name; });

TEST_F(InAFolder, NoOutputReplacesAnInputOrAnotherOutput) {
  fs::create_symlink("a.mtx", path("soft"));
  fs::create_hard_link(path("a.mtx"), path("hard"));
  const auto inputs = [&] {
    return read("a.mtx") + read("b.mtx") + read("p/program.toml") + read("p/program.cpp") +
           read("p/text.hpp") + read("report.json");
  };
  const std::string before = inputs();
  for (const char* line :
       {"reside-cg a.mtx --out a.mtx", "reside-cg a.mtx --out p/../soft",
        "reside-cg hard --out a.mtx", "reside-cg a.mtx --rhs b.mtx --out b.mtx",
        "reside-cg a.mtx --out /dev/stdout >> a.mtx", "reside-cg /dev/stdin --out a.mtx < a.mtx",
        "reside run p --trace p/program.cpp", "reside run p --save-view p/program.toml",
        "reside check p --save-view p/text.hpp", "reside run p --save-view new --trace ./new",
        "reside probe --report report.json --out report.json",
        "reside probe --report report.json --csv new --html new"}) {
    const Finished finished = shell(line);
    EXPECT_EQ(finished.status, 2) << line;
    EXPECT_THAT(finished.err, HasSubstr("named twice")) << line;
    EXPECT_EQ(inputs(), before) << line;
  }
}

TEST_F(InAFolder, OutputsMayShareAStream) {
  const Finished finished =
      shell("reside probe --report report.json --out /dev/stdout --html /dev/stdout > log");
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_THAT(read("log"), AllOf(StartsWith(read("report.json")), HasSubstr("<html")));
}

TEST_F(InAFolder, AnOutputThatCannotBeWrittenIsRefusedFirst) {
  fs::create_symlink("loop", path("loop"));
  for (const auto& [out, cause] : {std::pair("p", "it is a folder"),
                                   {"absent/x", "No such file"},
                                   {"b.mtx/x", "Not a directory"},
                                   {"loop", "form a loop"},
                                   {"/dev/stdin < b.mtx", "only for reading"},
                                   {"/dev/fd/9 9>&-", "is not open"}}) {
    const Finished finished = shell(std::string("reside-cg a.mtx --out ") + out);
    EXPECT_EQ(finished.status, 2) << out;
    EXPECT_THAT(finished.err, HasSubstr(cause));
    EXPECT_EQ(finished.out, "") << out;
  }
}

}  // namespace
