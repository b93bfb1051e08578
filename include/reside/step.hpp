// A small network that stays on a device, and is called once a tick.
// docs/reference/steps.md is the reference.
#pragma once

#include <reside/device.hpp>
#include <reside/network.hpp>

namespace reside {

struct StepOptions {
  std::optional<unsigned> nodes{};  ///< By default the fewest that are nearly as fast as any.

  /// How long after a call its nodes stay resident. A later call costs a launch.
  Seconds linger{1e-3};

  /// Whether weights stay on the chip and a task waits for calls, as by default on a GPU. The bits
  /// are the same.
  std::optional<bool> resident{};
};

/// An input or an output. Floats of any width cross it as f32.
struct Port {
  Scalar type;
  Scalar declared;  ///< Its type in the network.
  std::vector<std::size_t> shape;
  std::size_t size;
};

/// Contiguous elements on the host, or in a buffer, for the time of a call.
template <class Byte>
struct Elements {
  Elements(Scalar element, std::span<Byte> host) : type(element), bytes(host) {}

  template <std::ranges::contiguous_range Values>
  // NOLINTNEXTLINE(google-explicit-constructor,bugprone-forwarding-reference-overload)
  Elements(Values&& values) : type(type_of<std::ranges::range_value_t<Values>>().scalar) {
    if constexpr (std::is_const_v<Byte>) {
      bytes = std::as_bytes(std::span(values));
    } else {
      bytes = std::as_writable_bytes(std::span(values));
    }
  }

  Elements(const RawBuffer& whole)  // NOLINT(google-explicit-constructor)
      : type(whole.element().scalar), buffer(&whole) {}

  Scalar type;
  std::span<Byte> bytes{};
  const RawBuffer* buffer = nullptr;
};

/// Results have the same bits on every device, and for any nodes. One thread at a time may use it.
/// A call that throws leaves the state as it was.
class Step {
 public:
  using Input = Elements<const std::byte>;
  using Output = Elements<std::byte>;

  /// Throws Error, naming the tensor, for a network that is inconsistent or too large.
  Step(const Device& device, graph::Network network, const StepOptions& options = {});

  /// Throws Error for a file that is cut, altered or of a later version.
  static Step load(const Device& device, const std::filesystem::path& file,
                   const StepOptions& options = {});

  Step(Step&&) noexcept;
  Step& operator=(Step&&) noexcept;
  ~Step();

  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;

  /// Returns when the outputs are written.
  void operator()(std::initializer_list<Input> inputs, std::initializer_list<Output> outputs) {
    run(1, inputs, outputs);
  }

  /// `count` calls in one task. Each input and output has the elements of one call after another's.
  void run(std::size_t count, std::span<const Input> inputs, std::span<const Output> outputs);

  /// Gives the state the values that it began with.
  void reset();

  /// Replaces named weights, and compiles nothing. Floats are given as f32 and rounded to the
  /// weight's type. Throws Error, and replaces none, for an unknown name, another size or type.
  void set_weights(const std::map<std::string, Input>& weights);

  /// The named weights.
  std::map<std::string, Port> weights() const;

  /// The network with its present weights, and the state that it began with.
  void save(const std::filesystem::path& file) const;

  /// The phases, their nodes, where their weights are, and the predicted time.
  std::string explain() const;
  std::string source() const;
  unsigned nodes() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace reside
