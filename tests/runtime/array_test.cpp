// Shaped and strided buffers, MdSpans, and calls with many arguments.
#include <random>

#include "check/snapshot.hpp"
#include "runtime/array_support.hpp"
#include "runtime/strides.hpp"

namespace {
namespace array_test {

using reside::Argument;
using reside::Axis;
using reside::Buffer;
using testing::ElementsAre;

class Arrays : public OnArrays {
 protected:
  /// A view of a buffer of 5 x 5 x 5 x 5, with the extents 2, 3, 4 and 2.
  static Buffer<int> random_view(Buffer<int> view, std::mt19937& random) {
    for (std::size_t axis = 1; axis < 4; ++axis) view = view.transpose(axis, random() % (axis + 1));
    for (std::size_t axis = 0; const std::size_t count : {2, 3, 4, 2}) {
      const std::size_t step = 1 + random() % (4 / (count - 1));
      const std::size_t first = random() % (5 - (count - 1) * step);
      const auto forward = static_cast<std::ptrdiff_t>(step);
      view = view.slice(random() % 2 == 0 ? reside::Slice{axis, first, count, forward}
                                          : reside::Slice{axis, 4 - first, count, -forward});
      ++axis;
    }
    return view;
  }

  /// Where each of a view's elements is in the whole, worked out from its axes.
  static std::vector<int> places(const Buffer<int>& view, const Buffer<int>& whole) {
    std::vector<int> all{
        static_cast<int>(static_cast<int*>(view.address()) - static_cast<int*>(whole.address()))};
    for (const Axis& axis : view.axes()) {
      for (const int outer : std::exchange(all, {})) {
        for (std::size_t i = 0; i < axis.extent; ++i)
          all.push_back(outer + static_cast<int>(i) * static_cast<int>(axis.byte_stride / 4));
      }
    }
    return all;
  }
};

TEST_P(Arrays, HaveViews) {
  const Buffer<int> x = counting<int>({3, 4});
  EXPECT_THAT(x.axes(), ElementsAre(Axis{3, 16}, Axis{4, 4}));
  EXPECT_THAT(x.slice(1, 1).download(), ElementsAre(4, 5, 6, 7));
  EXPECT_THAT(x.at(2, 1).download(), ElementsAre(2, 6, 10));
  EXPECT_THAT(x.at(2).at(1).download(), ElementsAre(9));
  EXPECT_THAT(x.reshape({6, 2}).transpose().slice({1, 5, 3, -2}).download(),
              ElementsAre(10, 6, 2, 11, 7, 3));
  EXPECT_THAT(x.slice(3, 0).download(), ElementsAre());
  EXPECT_EQ(x.at(1, 1).footprint().size(), 36);
  EXPECT_EQ(x.at(1).device(), device());

  const std::array again{Axis{2, 0}, Axis{2, 4}, Axis{2, 4}};
  std::array<int, 7> tail{};
  x.as_strided(x.element(), 8, again).read_bytes(std::as_writable_bytes(std::span(tail)), 4);
  EXPECT_THAT(tail, ElementsAre(3, 3, 4, 2, 3, 3, 4));
  x.at(0, 1).upload(std::vector{-1, -2});
  EXPECT_THAT(x.download(), ElementsAre(-1, 1, 2, 3, -2, 5, 6, 7, 8, 9, 10, 11));
}

TEST_P(Arrays, RefuseViewsThatReachOutside) {
  const Buffer<int> x = counting<int>({3, 4});
  const auto strided = [&](std::ptrdiff_t offset, Axis axis) {
    return message_of([&] { x.as_strided(x.element(), offset, {&axis, 1}); });
  };
  EXPECT_THAT(message_of([&] { x.slice(2, 2); }), HasSubstr("outside axis 0, whose extent is 3"));
  EXPECT_THAT(message_of([&] { x.slice({1, 2, 2, -3}); }), HasSubstr("outside axis 1"));
  EXPECT_THAT(message_of([&] { x.slice(1, ~0ULL); }), HasSubstr("outside axis 0"));
  EXPECT_THAT(message_of([&] { x.slice({0, 0, 2, 0}); }), HasSubstr("step can't be 0"));
  EXPECT_THAT(message_of([&] { x.at(4, 1); }), HasSubstr("index 4 is outside axis 1"));
  EXPECT_THAT(message_of([&] { x.transpose(0, 2); }), HasSubstr("no axis 2"));
  EXPECT_THAT(message_of([&] { x.reshape({5, 2}); }), HasSubstr("shape that has 10"));
  EXPECT_THAT(message_of([&] { x.transpose().reshape(12); }), HasSubstr("only a contiguous"));
  EXPECT_THAT(strided(4, {12, 4}), HasSubstr("reaches outside"));
  EXPECT_THAT(strided(4, {3, -4}), HasSubstr("reaches outside"));
  EXPECT_THAT(strided(0, {1ULL << 62, 8}), HasSubstr("can't have"));
  EXPECT_THAT(message_of([] { device().allocate<int>({-1, 2}); }), HasSubstr("can't have"));
}

TEST_P(Arrays, TakeAnyStridesAndLeaveTheRestAlone) {
  reside::Mesh mesh = load();
  std::mt19937 random(5);
  const Buffer<int> source = counting<int>({5, 5, 5, 5});
  const Buffer<int> target = counting<int>({5, 5, 5, 5});
  std::vector<int> expected = target.download();
  for (int round = 0; round < 20; ++round) {
    const Buffer<int> in = random_view(source, random);
    Buffer<int> out = random_view(target, random);
    const std::vector<int> from = places(in, source);
    const std::vector<int> to = places(out, target);
    ASSERT_EQ(in.download(), from);
    if (round % 2 == 0) out.upload(from);
    mesh.submit("mark", in, out);
    for (std::size_t n = 0; n < to.size(); ++n)
      expected[to[n]] = (round % 2 == 0 ? from[n] : expected[to[n]]) + 3 * from[n] + n;
    ASSERT_EQ(target.download(), expected);
  }
}

TEST_P(Arrays, RefuseWhatDoesNotFit) {
  reside::Mesh mesh = load();
  const Buffer<float> x = counting<float>({3, 4});
  const auto scaling = [&](const reside::RawBuffer& buffer) {
    return message_of<reside::ArgumentError>([&] { mesh.submit("scale", buffer, 2).wait(); });
  };
  const auto view = [&](Axis rows, Axis columns) {
    return x.as_strided(x.element(), 0, std::array{rows, columns});
  };
  EXPECT_THAT(scaling(x.at(0)), HasSubstr("scale(Node&, MdSpan<f32, 2>, f32) has 1 axis"));
  EXPECT_THAT(scaling(x.reshape({1, 3, 4})), HasSubstr("has 3 axes, and must have 2"));
  EXPECT_THAT(scaling(counting<int>({3, 4})), HasSubstr("got a buffer of i32"));
  EXPECT_THAT(scaling(view({3, 0}, {4, 4})), HasSubstr("elements that overlap"));
  EXPECT_THAT(scaling(view({3, 8}, {3, 4})), HasSubstr("the strides (2, 1)"));
  EXPECT_THAT(scaling(view({2, 6}, {1, 4})), HasSubstr("misaligned"));
  EXPECT_THAT(
      scaling(device().borrow(static_cast<float*>(x.address()), {3, 4}, {.read_only = true})),
      HasSubstr("is read-only"));
  EXPECT_THAT(message_of([&] { mesh.submit("turn", counting<int>({4, 6}).transpose(), 4, 0); }),
              HasSubstr("not contiguous"));
  EXPECT_THAT(message_of([&] { view({3, 0}, {4, 4}).write_bytes({}); }), HasSubstr("overlap"));

  EXPECT_EQ(mesh.submit("at", view({9, 0}, {4, 4}), 8, 3).wait().as<float>(), 3);
  mesh.submit("scale", view({3, 8}, {2, 12}), -1);
  mesh.submit("scale", x.slice(0, 0), 2);
  EXPECT_THAT(x.slice(0, 2).download(), ElementsAre(0, 1, -2, -3, -4, -5, 6, -7));
}

TEST(ArrayAxes, OverlapExactlyIfTwoElementsShareAByte) {
  std::mt19937 random(7);
  for (int round = 0; round < 3000; ++round) {
    std::vector<Axis> axes(1 + random() % 3);
    for (Axis& axis : axes) axis = {random() % 4, static_cast<int>(random() % 25) - 12};
    std::map<std::ptrdiff_t, int> uses;
    bool shared = false;
    reside::detail::for_each_offset(axes, [&](std::ptrdiff_t at) {
      for (const std::ptrdiff_t byte : {at, at + 1}) shared = ++uses[byte] > 1 || shared;
    });
    ASSERT_EQ(reside::detail::overlaps_itself(axes, 2), shared) << round;
  }
}

TEST_P(Arrays, FaultWithTheAxisTheIndexAndTheLine) {
  reside::Mesh mesh = load();
  const auto fault_of = [&](const char* task, const auto&... arguments) {
    std::string message =
        message_of<reside::Fault>([&] { mesh.submit(task, arguments...).wait(); });
    mesh.reset();
    return message;
  };
  const auto at = [](const char* mark) {
    return HasSubstr("arrays.cpp:" + std::to_string(marked_line("arrays.cpp", mark)));
  };
  const Buffer<float> x = counting<float>({3, 4});
  EXPECT_THAT(fault_of("at", x, 0, 4),
              AllOf(at("indexes two axes"), HasSubstr("index 4 on axis 1, and the extent is 4")));
  EXPECT_THAT(fault_of("at", x, -1, 0), HasSubstr("index -1 on axis 0, and the extent is 3"));
  EXPECT_THAT(fault_of("turn", counting<int>(24), 5, 0),
              AllOf(at("views a span"), HasSubstr("index 29, and the size is 24")));
  EXPECT_THAT(fault_of("turn", counting<int>(24), 4, 3),
              AllOf(at("takes a part"), HasSubstr("index 4 on axis 1")));
  EXPECT_EQ(mesh.submit("turn", counting<int>(24), 4, 1).wait().as<int>(), 1217);
  EXPECT_EQ(mesh.submit("line", x.at(1, 1).slice({0, 2, 3, -1})).wait().as<float>(), 8);
}

TEST_P(Arrays, KeepTheOrderOfTasksOnOverlappingViews) {
  reside::Mesh mesh = load();
  std::mt19937 random(9);
  const Buffer<int> whole = counting<int>({5, 5, 5, 5});
  std::vector<int> expected = whole.download();
  for (int amount = 0; amount < 300; ++amount) {
    const Buffer<int> view = random_view(whole.slice(0, 5), random).at(1).at(0, 2);
    mesh.submit("fold", view, amount);
    for (const int place : places(view, whole))
      expected[place] = expected[place] * 3 % 1009 + amount;
  }
  EXPECT_EQ(whole.download(), expected);
}

TEST_P(Arrays, ComeByTheDozen) {
  reside::Mesh mesh = load();
  std::mt19937 random(11);
  const Buffer<int> whole = counting<int>({5, 5, 5, 5});
  std::vector<std::pair<Buffer<std::int64_t>, std::int64_t>> outs;
  std::vector<std::pair<reside::Ticket, std::int64_t>> results;
  for (int round = 0; round < 12; ++round) {
    std::vector<Buffer<int>> blocks;
    auto sum = static_cast<std::uint64_t>(-round);
    for (int i = 0; i < 12; ++i) {
      const std::vector<int> values =
          places(blocks.emplace_back(random_view(whole, random)), whole);
      sum = sum * 31 + values[29] + values.back() + 48;
    }
    std::vector<Argument> arguments{-round};
    arguments.insert(arguments.end(), blocks.begin(), blocks.end());
    arguments.emplace_back(-2.5);
    const std::int64_t expected = static_cast<std::int64_t>(sum >> 1) - 2;
    results.emplace_back(mesh.submit({.node = round % 3}, "dozen_on_node", std::span(arguments)),
                         expected);
    arguments.emplace_back(outs.emplace_back(device().allocate<std::int64_t>(1), expected).first);
    if (round % 4 == 3) {
      mesh.launch(reside::Stream(), "dozen", std::span(arguments));
    } else {
      mesh.submit("dozen", std::span(arguments));
    }
    mesh.submit("mark", blocks[0], device().allocate<int>({2, 3, 4, 2}));
  }
  for (const auto& [ticket, expected] : results)
    EXPECT_EQ(ticket.wait().as<std::int64_t>(), expected);
  for (const auto& [out, expected] : outs) EXPECT_THAT(out.download(), ElementsAre(expected));
}

TEST_P(Arrays, AreChecked) {
  const auto report_on = [](const char* task, const auto&... more) {
    const auto tasks = [&](reside::Trial& trial) {
      trial.run(task, trial.device().allocate<int>({4, 6}).slice({1, 5, 3, -2}), more...);
    };
    return reside::check(program(), tasks, {.device = GetParam(), .schedules = 2, .constants = {}});
  };
  EXPECT_TRUE(report_on("fold", 1).passed());
  EXPECT_EQ(report_on("race").finding.value().kind, reside::Finding::Kind::race);
}

TEST_P(Arrays, AreComparedByTheirElementsAlone) {
  const reside::Mesh mesh = load();
  const reside::Interface interface = mesh.interface();
  const auto difference_after = [&](const char* task, const reside::RawBuffer& argument,
                                    reside::RawBuffer changed, std::size_t offset) {
    const std::array<Argument, 2> arguments{argument, argument};
    const reside::detail::Snapshot before(mesh, &interface.task(task), {}, arguments, nullptr);
    changed.write_bytes(std::array{std::byte{1}}, offset);
    const auto found = first_difference(
        before, {mesh, &interface.task(task), {}, arguments, nullptr}, mesh.manifest());
    return found ? found->place : "none";
  };
  const auto x = device().allocate<int>({4, 6});
  EXPECT_EQ(difference_after("fold", x.slice({1, 5, 3, -2}), x.at(1), 0), "none");
  EXPECT_EQ(difference_after("fold", x.slice({1, 5, 3, -2}), x.at(1), 4),
            "element (1, 2) of argument 1");
  const auto padded = device().allocate<arrays::Settings>(1);
  EXPECT_EQ(difference_after("store", padded, padded, 1), "none");
  EXPECT_EQ(difference_after("store", padded, padded, 9), "byte 8 of element 0 of argument 1");
}

TEST_P(Arrays, KeepTheOwnerOfBorrowedMemory) {
  reside::Mesh mesh = load();
  auto owner = std::make_shared<Buffer<float>>(counting<float>({3, 4}));
  const std::weak_ptr alive = owner;
  auto* first = static_cast<float*>(owner->address());
  std::optional part = device().borrow(first, {3, 4}, {.owner = std::move(owner)}).slice(1, 2);
  EXPECT_FALSE(alive.expired());
  const reside::Ticket ticket = mesh.submit("at", *part, 1, 1);
  part.reset();
  EXPECT_EQ(ticket.wait().as<float>(), 9);
  EXPECT_TRUE(alive.expired());
}

DEVICE_SUITE(Arrays);

}  // namespace array_test
}  // namespace
