// RESIDE_TASK and RESIDE_INIT, and the table that turns a Call into a typed function call.
//
// A macro that comes before a function's parameters cannot take its address. So the host ends the
// source with a TaskTable of the names that it sees there. A name in a comment or under #if 0 finds
// a plain integer in a fallback namespace. For a name that a macro makes, the host learns from the
// task's mention in the image that the table lacks it, and compiles again.
#pragma once

#include <reside/device/constants.hpp>
#include <reside/device/detail/loop/node_loop.hpp>
#include <reside/device/detail/loop/parameters.hpp>

/// Begins a task, at global scope: `RESIDE_TASK(name)(reside::Node& node, int n) { ... }`.
#define RESIDE_TASK(name)                                                        \
  static_assert(sizeof(#name) <= ::reside::detail::kNameBytes,                   \
                "a name has at most 63 characters");                             \
  template <>                                                                    \
  struct reside::detail::TaskAtGlobalScope<struct reside_tag_##name> {};         \
  RESIDE_EXPORTED const ::reside::detail::Declaration reside_mention_##name =    \
      ::reside::detail::declare(#name, ::reside::detail::Declared::mention, {}); \
  static RESIDE_DEVICE auto reside_task_##name

/// Begins the task that runs once, before all others: `RESIDE_INIT(reside::Grid& grid) { ... }`.
#define RESIDE_INIT RESIDE_TASK()

namespace reside::detail {

template <class Tag>
struct TaskAtGlobalScope;

template <class... T>
struct Types {};

// Two headers give tasks hidden words ahead of their arguments. service.hpp completes the first
// pair here, and workspace.hpp the second.
template <class Scope>
inline constexpr bool kCanServe = false;
template <class Scope>
class Slice;

template <class Scope>
inline constexpr bool kHasWorkspace = false;
template <class Scope>
RESIDE_DEVICE void take_workspace(Scope& scope, const u64* words);

/// Reads the arguments one by one, from word `At` on, and then calls the function with them.
template <auto Function, u32 At, class... Read>
RESIDE_DEVICE auto invoke(Types<> /*none*/, const u64* /*words*/, const u64* /*extra*/,
                          Read&... read) {
  return Function(read...);
}
template <auto Function, u32 At, class Next, class... Rest, class... Read>
RESIDE_DEVICE auto invoke(Types<Next, Rest...> /*unread*/, const u64* words, const u64* extra,
                          Read&... read) {
  const auto next = read_argument<Next, At>(words, extra);
  return invoke<Function, At + Parameter<Next>::kWords>(Types<Rest...>{}, words, extra, read...,
                                                        next);
}

template <auto Function, class Pointer = decltype(Function)>
struct Task {
  static_assert(kSame<Pointer, const int*>,
                "a task's first parameter is a reside::Node& or a reside::Grid&");
  static constexpr bool kDefined = false;
  static constexpr u32 kWords = 0;
  static RESIDE_DEVICE constexpr void write_parameters(TypeWriter& /*out*/) {}
};

template <auto Function, class Result, class Scope, class... Parameters>
struct Task<Function, Result (*)(Scope&, Parameters...)> {
  static_assert(kOneOf<Scope, Node, Grid>,
                "a task's first parameter is a reside::Node& or a reside::Grid&");
  static constexpr bool kDefined = true;
  static constexpr u32 kServiceWords = kCanServe<Scope> ? 1 : 0;
  static constexpr u32 kFirst = kServiceWords + (kHasWorkspace<Scope> ? kWorkspaceWords : 0);
  static constexpr u32 kWords = (Parameter<Parameters>::kWords + ... + kFirst);
  static_assert(kWords <= kArgumentWords,
                "a task's arguments take at most 125 words: one for a number or for 8 bytes of a "
                "struct, two for a Span, and for an MdSpan one more than twice its axes");

  static RESIDE_DEVICE constexpr void write_parameters([[maybe_unused]] TypeWriter& out) {
    (Parameter<Parameters>::describe(out), ...);
  }

  static RESIDE_DEVICE constexpr Declaration describe(const char* name, u32 index) {
    Declaration out =
        declare(name, kSame<Scope, Grid> ? Declared::grid_task : Declared::node_task, {});
    if constexpr (!kSame<Result, void>) {
      static_assert(kScalar<Result> != Scalar::other, "a task returns a number, a bool or nothing");
      out.type = {kScalar<Result>, Form::value, sizeof(Result)};
    }
    out.index = index;
    out.can_serve = kCanServe<Scope>;
    out.has_workspace = kHasWorkspace<Scope>;
    return out;
  }

  static RESIDE_DEVICE u64 call(Scope& scope, const u64* words, const u64* extra) {
    if constexpr (kSame<Result, void>) {
      invoke<Function, kFirst>(Types<Parameters...>{}, words, extra, scope);
      return 0;
    } else {
      return bit_cast<Bits<Result>>(
          invoke<Function, kFirst>(Types<Parameters...>{}, words, extra, scope));
    }
  }

  static RESIDE_DEVICE u64 run(const u64* words, const u64* extra) {
    Scope scope = Access::make<Scope>();
    if constexpr (kHasWorkspace<Scope>) take_workspace(scope, words + kServiceWords);
    u64 result = 0;
    if constexpr (kCanServe<Scope>) {
      Slice<Scope> slice(scope, words, extra, kFirst);
      while (slice.next()) result = call(scope, words, extra);
      result = slice.result(result);
    } else {
      result = call(scope, words, extra);
    }
    Access::retire(scope);
    return result;
  }
};

template <u32 Index, auto Function>
struct TableEntry : Task<Function> {
  static constexpr u32 kCount = Task<Function>::kDefined ? 1 : 0;

  template <class Table>
  static RESIDE_DEVICE constexpr void add_to(Table& table, u32& tasks, TypeWriter& types,
                                             const char* const* names) {
    if constexpr (kCount != 0) {
      const u32 first = types.count;
      Task<Function>::write_parameters(types);
      Declaration& out = table.tasks[tasks] = Task<Function>::describe(names[Index], Index);
      out.records_offset =
          sizeof(table.tasks) - tasks++ * sizeof(Declaration) + first * sizeof(TypeRecord);
      out.records = types.count - first;
    }
  }

  static RESIDE_DEVICE bool run(u32 index, const u64* words, const u64* extra, u64& result) {
    if constexpr (kCount != 0) {
      if (index == Index) {
        result = Task<Function>::run(words, extra);
        return true;
      }
    }
    return false;
  }
};

template <class... Entries>
RESIDE_DEVICE constexpr u32 count_parameter_records() {
  TypeWriter counter;
  (Entries::write_parameters(counter), ...);
  return counter.count;
}

template <class... Entries>
RESIDE_DEVICE constexpr u32 count_extra_words() {
  u32 most = kCallArguments;
  ((most = Entries::kWords > most ? Entries::kWords : most), ...);
  return most - kCallArguments;
}

template <class... Entries>
struct TaskTable {
  static_assert(sizeof...(Entries) < kNoTask, "a program has at most 65,533 tasks");
  static constexpr u32 kExtra = count_extra_words<Entries...>();

  struct Declarations {
    Declaration tasks[(Entries::kCount + ... + 1)];
    TypeRecord types[count_parameter_records<Entries...>() + 1];
  };

  template <class... Names>
  static RESIDE_DEVICE constexpr Declarations describe(Names... each_name) {
    const char* const names[] = {each_name...};
    Declarations all{};
    u32 tasks = 0;
    TypeWriter types{all.types};
    (Entries::add_to(all, tasks, types, names), ...);
    return all;
  }

  static RESIDE_DEVICE u64 run(u32 index, const u64* arguments, const u64* extra) {
    u64 result = 0;
    static_cast<void>((Entries::run(index, arguments, extra, result) || ...));
    return result;
  }
};

}  // namespace reside::detail
