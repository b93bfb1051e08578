#include "compile/ptx/loop_polls.hpp"

#include <algorithm>
#include <map>

#include "compile/ptx/poll_plan.hpp"
#include "support/text.hpp"

namespace reside::detail {
namespace {

using ptx::Count;
using ptx::Poll;

/// Changes to a text. Insertions at one place keep their order.
class Edits {
 public:
  void replace(std::string_view part, const std::string& with) {
    edits_[part.data()].text += with;
    edits_[part.data()].replaces = std::max(edits_[part.data()].replaces, part.size());
  }
  void before(std::string_view part, const std::string& text) { replace(part.substr(0, 0), text); }

  std::string applied_to(std::string_view text) const {
    std::string result;
    const char* done = text.data();
    for (const auto& [at, edit] : edits_) {
      result.append(done, at).append(edit.text);
      done = at + edit.replaces;
    }
    return result.append(done, text.data() + text.size());
  }

 private:
  struct Edit {
    std::string text;
    std::size_t replaces = 0;
  };
  std::map<const char*, Edit> edits_;
};

/// The exit behind the last call keeps that function's registers from adding to the loop's.
std::string poll_and_go_to(const std::string& label, ptx::Place place) {
  return fmt::format(R"({{
.reg .b32 %trouble; .reg .pred %calm; .reg .b64 %name;
{{ .param .b32 found; call.uni (found), {poll}, (); ld.param.b32 %trouble, [found]; }}
setp.eq.u32 %calm, %trouble, 0;
@%calm bra {label};
mov.u64 %name, reside_file_{file}; cvta.global.u64 %name, %name;
{{ .param .b32 trouble; .param .b64 name; .param .b32 line;
st.param.b32 [trouble], %trouble; st.param.b64 [name], %name; st.param.b32 [line], {line};
call.uni {leave}, (trouble, name, line); }}
exit;
}}
)",
                     fmt::arg("poll", ptx::kPollFunction), fmt::arg("leave", ptx::kLeaveFunction),
                     fmt::arg("label", label), fmt::arg("file", place.file),
                     fmt::arg("line", place.line));
}

/// Sets `limit`, which the index meets no later than its bound, and within `period` steps. That
/// holds for any step, even one that is 0 or makes the index wrap.
std::string strip_limit(const Count& count, const std::string& limit, u64 period) {
  const std::string_view bits = count.type.substr(1);
  if (count.relation != "ne") {
    return fmt::format("mad.lo.s{1} {0}, {2}, {3}, {4}; {5}.{6} {0}, {0}, {7};", limit, bits,
                       count.step, period, count.index, count.relation == "lt" ? "min" : "max",
                       count.type, count.bound);
  }
  // The distance to the bound, in whole steps from 1 to `period`.
  const i64 step = *ptx::integer(count.step);
  const i64 size = std::abs(step);
  return fmt::format(
      "sub.s{1} {0}, {2}, {3}; sub.s{1} {0}, {0}, {4}; and.b{1} {0}, {0}, -{4}; "
      "min.u{1} {0}, {0}, {5}; add.s{1} {0}, {0}, {4}; {6}.s{1} {0}, {7}, {0};",
      limit, bits, step > 0 ? count.bound : count.index, step > 0 ? count.index : count.bound, size,
      (period - 1) * size, step > 0 ? "add" : "sub", count.index);
}

void add_poll(Edits& edits, const Poll& poll, std::size_t number) {
  const auto name = [&](const char* what) { return fmt::format("{}_{}", what, number); };
  const std::string strip = name("$strip");
  const std::string again = name("$again");
  const std::string turn = name("$turn");
  const std::string look = name("$poll");
  const std::string limit = name("%limit");
  const std::string more = name("%more");
  const std::string call = look + ":\n" + poll_and_go_to(strip, poll.place);
  const std::vector<ptx::Statement>& statements = poll.function->statements;
  if (poll.header == nullptr) {
    const auto first = std::ranges::find_if(statements, [](const ptx::Statement& statement) {
      return !statement.opcode.starts_with('.');
    });
    edits.before(first->text, call + strip + ":\n");
    return;
  }

  const Count* count = poll.test && poll.test->count ? &*poll.test->count : nullptr;
  // Behind the function's own brace, as its first statement may stand in another.
  const std::string_view heading = poll.function->heading;
  edits.before({heading.data() + heading.size() + 1, 0},
               fmt::format("\n.reg .b{} {}; .reg .pred {};\n",
                           count != nullptr ? count->type.substr(1) : "32", limit, more));
  const std::string count_down = fmt::format("sub.s32 {0}, {0}, 1; ", limit);
  std::string opening =
      fmt::format("\n{}: {}\n", strip,
                  count != nullptr ? strip_limit(*count, limit, poll.period)
                                   : fmt::format("mov.u32 {}, {};", limit, poll.period));
  // Code that is seldom run goes last, unless the loop's labels are hidden from there.
  const bool last = poll.header->scope == 0;
  if (last) edits.before(poll.function->end, "ret;\n" + call);
  std::string aside = last ? "" : call;
  const bool turns = !poll.test && poll.period > 1;
  if (turns) {
    aside += fmt::format("{}: {}setp.eq.u32 {}, {}, 0; @{} bra {};\n", turn, count_down, more,
                         limit, more, look);
  } else if (count != nullptr) {
    // The copy of the comparison leaves the loop's own with no use.
    edits.before(
        poll.test->branch->text,
        fmt::format("setp.{}.{} {}, {}, {}; @{} bra {};\n{}\n", count->relation, count->type, more,
                    count->index, limit, more, again, count->comparison->text));
  } else if (poll.test) {
    edits.before(
        poll.test->branch->text,
        fmt::format("{}setp.ne.and.u32 {}, {}, 0, {}{}; @{} bra {};\n", count_down, more, limit,
                    poll.test->repeats_if ? "" : "!", poll.test->predicate, more, again));
  }
  if (!aside.empty()) opening += fmt::format("bra.uni {};\n{}", again, aside);
  opening += again + ":\n";
  const bool labelled = poll.header->kind == ptx::Statement::Kind::label;
  for (const std::string_view edge : poll.back_edges) {
    if (edge.empty()) edits.before(poll.header->text, "bra.uni " + (turns ? turn : look) + ";\n");
    if (!edge.empty()) edits.replace(edge, turns ? turn : look);
  }
  edits.before(poll.header->text.substr(labelled ? poll.header->text.size() : 0), opening);
}

}  // namespace

std::string add_loop_polls(std::string_view text) {
  const ptx::Module module = ptx::parse(text);
  const std::vector<Poll> polls = ptx::plan_polls(module);
  if (polls.empty()) return std::string(text);

  std::string declarations = "\n";
  for (const ptx::Function& function : module.functions) {
    if (function.name == ptx::kPollFunction || function.name == ptx::kLeaveFunction)
      declarations += fmt::format("{};\n", function.heading);
  }
  std::set<unsigned> files;
  for (const Poll& poll : polls) files.insert(poll.place.file);
  for (const unsigned file : files) {
    const std::string_view name = file < module.files.size() ? module.files[file] : "";
    std::vector<int> bytes(name.size() + 1);
    std::ranges::transform(name, bytes.begin(), [](u8 byte) { return byte; });
    declarations += fmt::format(".global .b8 reside_file_{}[{}] = {{{}}};\n", file, bytes.size(),
                                fmt::join(bytes, ", "));
  }
  Edits edits;
  edits.before(module.functions[0].heading, declarations);
  for (std::size_t i = 0; i < polls.size(); ++i) add_poll(edits, polls[i], i);
  return edits.applied_to(text);
}

}  // namespace reside::detail
