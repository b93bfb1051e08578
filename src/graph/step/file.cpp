#include "graph/step/file.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <nlohmann/json.hpp>
#include <reside/type.hpp>

#include "graph/step/network.hpp"
#include "support/files.hpp"
#include "support/output_file.hpp"
#include "support/text.hpp"

namespace reside::graph::step {
namespace {

using detail::refuse;
using Json = nlohmann::json;

constexpr std::string_view kMagic = "reside step ";
constexpr std::string_view kVersion = "1";
constexpr std::size_t kMostFileBytes = std::size_t{8} << 30;
constexpr std::array kTypes{Scalar::f32, Scalar::f16, Scalar::bf16, Scalar::boolean,
                            Scalar::u8,  Scalar::i32, Scalar::i64};

std::string name_of(Scalar type) {
  return to_string(Type{type, Form::value, static_cast<unsigned>(element_bytes(type))});
}

std::string checksum(std::string_view bytes) {
  const XXH128_hash_t value = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", value.high64, value.low64);
}

/// Removes it from the front, with its end.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

Tensor parse_tensor(const Json& entry, std::string_view& data) {
  const auto* const type = std::ranges::find(kTypes, entry.at("type").get<std::string>(), name_of);
  const auto bytes = entry.at("bytes").get<std::size_t>();
  if (type == kTypes.end() || bytes > data.size())
    refuse("a tensor has an unknown type, or lacks its bytes");
  const auto own = std::as_bytes(std::span(data).first(bytes));
  data.remove_prefix(bytes);
  return {entry.at("op"),       *type,
          entry.at("shape"),    entry.at("inputs"),
          entry.at("integers"), std::bit_cast<double>(entry.at("number_bits").get<std::uint64_t>()),
          entry.at("name"),     {own.begin(), own.end()}};
}

}  // namespace

void write_network(const Network& network, const std::filesystem::path& file) {
  const detail::OutputFile output(file);
  Json head{{"outputs", network.outputs}, {"tensors", Json::array()}};
  for (const Tensor& tensor : network.tensors) {
    head["tensors"].push_back({{"op", tensor.op},
                               {"type", name_of(tensor.type)},
                               {"shape", tensor.shape},
                               {"inputs", tensor.inputs},
                               {"integers", tensor.integers},
                               {"number_bits", std::bit_cast<std::uint64_t>(tensor.number)},
                               {"name", tensor.name},
                               {"bytes", tensor.bytes.size()}});
  }
  std::string body = head.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
  for (const Tensor& tensor : network.tensors)
    body.append(reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size());
  output.write(body.insert(0, fmt::format("{}{}\n{}\n", kMagic, kVersion, checksum(body))));
}

Network read_network(const std::filesystem::path& file) {
  const std::string whole = detail::read_file(file, kMostFileBytes);
  std::string_view rest = whole;
  const std::string_view first = take_line(rest);
  if (!first.starts_with(kMagic)) refuse("{} is not a step that Reside saved", file.string());
  const std::string_view version = detail::trimmed(first.substr(kMagic.size()));
  if (version != kVersion)
    refuse("{} has version {:.8} of the format, and this Reside reads version {}", file.string(),
           version, kVersion);
  if (const std::string_view sum = take_line(rest); sum != checksum(rest))
    refuse("{} is cut or altered: its checksum doesn't match", file.string());
  try {
    const Json head = Json::parse(take_line(rest));
    Network network{{}, head.at("outputs")};
    for (const Json& entry : head.at("tensors"))
      network.tensors.push_back(parse_tensor(entry, rest));
    validate(network);
    return network;
  } catch (const std::exception& error) {
    refuse("{} is inconsistent: {}", file.string(), error.what());
  }
}

}  // namespace reside::graph::step
