// RESIDE_TASK and RESIDE_INIT, and the table that turns a Call into a typed function call.
//
// A macro that comes before a function's parameters cannot take its address. So the host ends the
// source with a TaskTable of the names that it sees there. A name in a comment or under #if 0 finds
// a plain integer in a fallback namespace. For a name that a macro makes, the host learns from the
// task's mention in the image that the table lacks it, and compiles again.
#pragma once

#include <reside/device/constants.hpp>
#include <reside/device/detail/loop/node_loop.hpp>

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

template <class T>
struct Parameter {
  static_assert(kScalar<T> != Scalar::other,
                "a task's parameters are numbers, bools and reside::Spans, passed by value");
  static constexpr Type kType{kScalar<T>, Form::value, sizeof(T)};
  static constexpr u32 kWords = 1;
  static RESIDE_DEVICE T read(const u64* words) {
    return bit_cast<T>(static_cast<Bits<T>>(*words));
  }
};

template <class Element, class T, Form SpanForm>
struct SpanParameter {
  static constexpr Type kType{kScalar<Element>, SpanForm, sizeof(T)};
  static constexpr u32 kWords = 2;
  static RESIDE_DEVICE Span<T> read(const u64* words) {
    return {arch::in_device_memory(bit_cast<T*>(words[0])), words[1]};
  }
};
template <class T>
struct Parameter<Span<T>> : SpanParameter<T, T, Form::span> {};
template <class T>
struct Parameter<Span<const T>> : SpanParameter<T, const T, Form::const_span> {};

template <class... T>
struct Types {};

/// Reads the arguments one by one, and then calls the function with them.
template <auto Function, class... Read>
RESIDE_DEVICE auto invoke(Types<> /*none*/, const u64* /*words*/, Read&... read) {
  return Function(read...);
}
template <auto Function, class Next, class... Rest, class... Read>
RESIDE_DEVICE auto invoke(Types<Next, Rest...> /*unread*/, const u64* words, Read&... read) {
  const Next next = Parameter<Next>::read(words);
  return invoke<Function>(Types<Rest...>{}, words + Parameter<Next>::kWords, read..., next);
}

template <auto Function, class Pointer = decltype(Function)>
struct Task {
  static_assert(kSame<Pointer, const int*>,
                "a task's first parameter is a reside::Node& or a reside::Grid&");
  static constexpr bool kDefined = false;
};

template <auto Function, class Result, class Scope, class... Parameters>
struct Task<Function, Result (*)(Scope&, Parameters...)> {
  static_assert(kOneOf<Scope, Node, Grid>,
                "a task's first parameter is a reside::Node& or a reside::Grid&");
  static_assert((Parameter<Parameters>::kWords + ... + 0) <= kArgumentWords,
                "a task's arguments take at most 29 words: one for a number, two for a span");
  static constexpr bool kDefined = true;

  static RESIDE_DEVICE constexpr Declaration describe(const char* name, u32 index) {
    Declaration out =
        declare(name, kSame<Scope, Grid> ? Declared::grid_task : Declared::node_task, {});
    if constexpr (!kSame<Result, void>) {
      static_assert(kScalar<Result> != Scalar::other, "a task returns a number, a bool or nothing");
      out.type = {kScalar<Result>, Form::value, sizeof(Result)};
    }
    out.index = index;
    ((out.parameters[out.arity++] =
          Type{Parameter<Parameters>::kType.scalar, Parameter<Parameters>::kType.form,
               Parameter<Parameters>::kType.bytes}),
     ...);
    return out;
  }

  static RESIDE_DEVICE u64 run(const u64* words) {
    Scope scope = Access::make<Scope>();
    u64 result = 0;
    if constexpr (kSame<Result, void>) {
      invoke<Function>(Types<Parameters...>{}, words, scope);
    } else {
      result = bit_cast<Bits<Result>>(invoke<Function>(Types<Parameters...>{}, words, scope));
    }
    Access::retire(scope);
    return result;
  }
};

template <u32 Index, auto Function>
struct TableEntry {
  static constexpr u32 kCount = Task<Function>::kDefined ? 1 : 0;

  static RESIDE_DEVICE constexpr void describe(Declaration*& out, const char* const* names) {
    if constexpr (kCount != 0) *out++ = Task<Function>::describe(names[Index], Index);
  }

  static RESIDE_DEVICE bool run(u32 index, const u64* words, u64& result) {
    if constexpr (kCount != 0) {
      if (index == Index) {
        result = Task<Function>::run(words);
        return true;
      }
    }
    return false;
  }
};

template <class... Entries>
struct TaskTable {
  static_assert(sizeof...(Entries) < kNoTask, "a program has at most 65,533 tasks");
  using Declarations = Array<Declaration, (Entries::kCount + ... + 1)>;

  template <class... Names>
  static RESIDE_DEVICE constexpr Declarations describe(Names... each_name) {
    const char* const names[] = {each_name...};
    Declarations all{};
    Declaration* next = all.items;
    (Entries::describe(next, names), ...);
    return all;
  }

  static RESIDE_DEVICE u64 run(u32 index, const u64* arguments) {
    u64 result = 0;
    static_cast<void>((Entries::run(index, arguments, result) || ...));
    return result;
  }
};

}  // namespace reside::detail
