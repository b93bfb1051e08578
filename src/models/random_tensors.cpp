// Each element is a hash of the seed, the tensor's name and its place, so any part can be made
// alone.
#include <cstring>
#include <numbers>
#include <reside/device/small_floats.hpp>

#include "models/tensors.hpp"

namespace reside::models {
namespace {

/// SplitMix64's output at a step.
std::uint64_t scramble(std::uint64_t start, std::uint64_t step) {
  std::uint64_t bits = start + (step + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

/// Elements take one of 4,096 levels, so that each costs a look-up and a quarter of a hash.
template <class T>
Elements uniform_elements(std::uint64_t key, Spread spread) {
  constexpr unsigned kLevels = 4096;
  std::vector<T> levels;
  for (unsigned level = 0; level < kLevels; ++level) {
    const float within_one = static_cast<float>(2 * level + 1) / kLevels - 1;
    levels.emplace_back(spread.mean + within_one * spread.deviation * std::numbers::sqrt3_v<float>);
  }
  return {type_of<T>().scalar,
          [key, shared = std::make_shared<const std::vector<T>>(std::move(levels))](
              std::size_t first, std::span<std::byte> to) {
            const T* table = shared->data();
            std::uint64_t bits = scramble(key, first / 4) >> first % 4 * 16;
            for (std::size_t i = 0; i < to.size() / sizeof(T); ++i, bits >>= 16) {
              if ((first + i) % 4 == 0) bits = scramble(key, (first + i) / 4);
              std::memcpy(&to[i * sizeof(T)], &table[bits % kLevels], sizeof(T));
            }
          }};
}

class RandomTensors : public Tensors {
 public:
  RandomTensors(Scalar type, std::uint64_t seed) : type_(type), seed_(seed) {}

  Elements take(const std::string& name, const Shape& /*shape*/, Spread spread) override {
    std::uint64_t key = scramble(seed_, 0);
    for (const unsigned char letter : name) key = scramble(key, letter);
    if (type_ == Scalar::bf16) return uniform_elements<Bf16>(key, spread);
    if (type_ == Scalar::f16) return uniform_elements<Half>(key, spread);
    return uniform_elements<float>(key, spread);
  }

 private:
  Scalar type_;
  std::uint64_t seed_;
};

}  // namespace

std::unique_ptr<Tensors> random_tensors(Scalar type, std::uint64_t seed) {
  return std::make_unique<RandomTensors>(type, seed);
}

}  // namespace reside::models
