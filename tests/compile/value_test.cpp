#include "cli/task_request.hpp"
#include "support.hpp"

namespace {

using reside::Scalar;
using reside::Value;

TEST(Values, ParseNumbersAsPeopleWriteThem) {
  for (const auto& [text, shown] :
       std::map<std::string, std::string>{{"7", "7"},
                                          {" +7 ", "7"},
                                          {"010", "10"},
                                          {"0xFF", "255"},
                                          {"-0x10", "-16"},
                                          {"0x1f", "31"},
                                          {"18446744073709551615", "18446744073709551615"},
                                          {"-9223372036854775808", "-9223372036854775808"},
                                          {"1e3", "1000.0"},
                                          {"1e-6f", "1e-06"},
                                          {".5", "0.5"},
                                          {"0x1.8p1", "3.0"},
                                          {"-0.0", "-0.0"},
                                          {"-INF", "-inf"},
                                          {"nan", "nan"},
                                          {"True", "true"}}) {
    EXPECT_EQ(to_string(Value::parse(text)), shown) << text;
  }
  for (const char* text : {"", "x", "1x", "--1", "1,5", "1e999", "0x", "1 2", "+-1"})
    EXPECT_THROW(Value::parse(text), reside::Error) << text;
}

TEST(Values, FitOnlyTypesThatHoldThem) {
  EXPECT_EQ(Value(-32768).to_bits(Scalar::i16), 0x8000);
  EXPECT_EQ(Value(3).to_bits(Scalar::f32), 0x40400000);
  EXPECT_EQ(Value(~0ULL).as<std::uint64_t>(), ~0ULL);
  for (const auto& [value, scalar] :
       std::vector<std::pair<Value, Scalar>>{{32768, Scalar::i16},
                                             {-1, Scalar::u64},
                                             {~0ULL, Scalar::i64},
                                             {3.0, Scalar::i32},
                                             {1, Scalar::boolean},
                                             {true, Scalar::u32},
                                             {1e39, Scalar::f32},
                                             {1e-50, Scalar::f32},
                                             {Value(), Scalar::f64}}) {
    EXPECT_FALSE(value.to_bits(scalar)) << to_string(value);
  }
}

TEST(TaskRequests, HoldNumbersAndLists) {
  const auto request = reside::cli::parse_task_request("scale: 0x10, [1, 2.5*3] ,[],-1");
  EXPECT_EQ(request.name, "scale");
  ASSERT_EQ(request.arguments.size(), 4);
  EXPECT_EQ(std::get<Value>(request.arguments[0]).as<int>(), 16);
  EXPECT_THAT(std::get<1>(request.arguments[1]), testing::SizeIs(4));
  EXPECT_EQ(std::get<1>(request.arguments[1])[3].as<double>(), 2.5);
  EXPECT_THAT(std::get<1>(request.arguments[2]), testing::IsEmpty());
  EXPECT_THAT(reside::cli::parse_task_request("plain:").arguments, testing::IsEmpty());
  for (const char* text : {"t:1,", "t:[1", "t:[1]2", "t:[1*-1]", "t:[0*99999999999]", "t:a"}) {
    EXPECT_THAT(message_of([&] { reside::cli::parse_task_request(text); }), HasSubstr(text));
  }
}

}  // namespace
