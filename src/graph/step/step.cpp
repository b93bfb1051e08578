#include <algorithm>
#include <reside/step.hpp>

#include "graph/step/file.hpp"
#include "graph/step/mailbox.hpp"
#include "support/text.hpp"

namespace reside {
namespace {

using detail::refuse;
using graph::Network;
namespace step = graph::step;

Network validated(Network network, const StepOptions& options) {
  if (!(options.linger >= Seconds::zero() && options.linger <= std::chrono::hours(1)))
    refuse("a step lingers for 0 to 3600 seconds, not {}", options.linger.count());
  step::validate(network);
  return network;
}

Port port_of(const Network::Tensor& tensor) {
  return {step::is_float(tensor.type) ? Scalar::f32 : tensor.type, tensor.type, tensor.shape,
          tensor.size()};
}

std::vector<Port> ports_of(const Network& network, std::span<const unsigned> ids) {
  std::vector<Port> ports;
  for (const unsigned id : ids) ports.push_back(port_of(network.tensors[id]));
  return ports;
}

/// Empty if they fit.
template <class Byte>
std::string misfit(const Elements<Byte>& given, const Port& port, std::size_t count) {
  const std::size_t each = step::element_bytes(port.type);
  if (given.type != port.type)
    return "must be of " + to_string(Type{port.type, Form::value, static_cast<unsigned>(each)});
  const std::size_t bytes =
      given.buffer != nullptr ? given.buffer->size() * each : given.bytes.size();
  if (bytes != count * port.size * each)
    return fmt::format("has {} elements, and must have {}", bytes / each, count * port.size);
  if (given.buffer != nullptr && !given.buffer->is_contiguous()) return "must be contiguous";
  if (given.buffer != nullptr && !std::is_const_v<Byte> && given.buffer->is_read_only())
    return "is read-only";
  return {};
}

/// Returns whether any is in a buffer.
template <class Byte>
bool require_fit(const char* what, std::span<const Elements<Byte>> given,
                 const std::vector<Port>& ports, std::size_t count, const Device& device) {
  if (given.size() != ports.size())
    refuse("the step has {} {}s, and was given {}", ports.size(), what, given.size());
  bool any = false;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    if (const std::string problem = misfit(given[i], ports[i], count); !problem.empty())
      refuse("the step's {} {} {}", what, i, problem);
    if (given[i].buffer != nullptr && given[i].buffer->device() != device)
      refuse("the step's {} {} is on another device", what, i);
    any |= given[i].buffer != nullptr;
  }
  return any;
}

}  // namespace

class Step::State {
 public:
  State(const Device& on, Network whole, const StepOptions& options)
      : device(on),
        network(validated(std::move(whole), options)),
        fusion(network),
        placement(step::Placement::choose(fusion, device.info(), options)),
        listing(fusion, placement),
        inputs(ports_of(network, fusion.inputs)),
        outputs(ports_of(network, network.outputs)),
        mailbox(device, fusion, placement, listing, options.linger),
        words_(listing.addresses),
        staged_(inputs.size() + outputs.size()) {}

  void call(std::span<const Input> given, std::span<const Output> results) {
    for (std::size_t i = 0, first = 1; i < given.size(); first += inputs[i++].size)
      step::to_words(inputs[i].type, given[i].bytes,
                     std::span(words_).subspan(first, inputs[i].size));
    mailbox.call(words_);
    for (std::size_t i = 0; i < results.size(); ++i)
      step::from_words(outputs[i].type,
                       std::span(words_).subspan(fusion.replies[i], outputs[i].size),
                       results[i].bytes);
  }

  void run(std::size_t count, std::span<const Input> given, std::span<const Output> results) {
    std::vector<RawBuffer> buffers;
    for (const Input& input : given) {
      buffers.push_back(buffer_for(input, buffers.size()));
      if (input.buffer == nullptr) buffers.back().write_bytes(input.bytes);
    }
    for (const Output& output : results) buffers.push_back(buffer_for(output, buffers.size()));
    mailbox.run(count, buffers);
    const InterruptibleWaits to_the_end(nullptr);
    for (std::size_t i = 0; i < results.size(); ++i)
      if (results[i].buffer == nullptr) buffers[given.size() + i].read_bytes(results[i].bytes);
  }

  Device device;
  Network network;
  step::Fusion fusion;
  step::Placement placement;
  step::Listing listing;
  std::vector<Port> inputs;
  std::vector<Port> outputs;

 private:
  template <class Byte>
  RawBuffer buffer_for(const Elements<Byte>& elements, std::size_t port) {
    if (elements.buffer != nullptr) {
      elements.buffer->wait();
      return *elements.buffer;
    }
    std::optional<RawBuffer>& own = staged_[port];
    if (!own || own->size() < elements.bytes.size())
      own = device.allocate<unsigned char>(elements.bytes.size());
    return *own;
  }

 public:
  step::Mailbox mailbox;

 private:
  std::vector<unsigned> words_;
  std::vector<std::optional<RawBuffer>> staged_;
};

Step::Step(const Device& device, Network network, const StepOptions& options)
    : state_(std::make_unique<State>(device, std::move(network), options)) {}
Step::Step(Step&&) noexcept = default;
Step& Step::operator=(Step&&) noexcept = default;
Step::~Step() = default;

Step Step::load(const Device& device, const std::filesystem::path& file,
                const StepOptions& options) {
  return {device, step::read_network(file), options};
}

const std::vector<Port>& Step::inputs() const { return state_->inputs; }
const std::vector<Port>& Step::outputs() const { return state_->outputs; }
void Step::reset() { state_->mailbox.reset_state(); }
void Step::save(const std::filesystem::path& file) const {
  step::write_network(state_->network, file);
}
std::string Step::explain() const {
  return step::explain(state_->fusion, state_->placement, state_->device.info());
}
std::string Step::source() const { return state_->listing.program.files().at("program.cpp"); }
unsigned Step::nodes() const { return state_->placement.nodes.size(); }

void Step::run(std::size_t count, std::span<const Input> inputs, std::span<const Output> outputs) {
  constexpr std::size_t kMostCalls = std::size_t{1} << 30;
  if (count > kMostCalls)
    refuse("a step runs at most {} calls in one task, not {}", kMostCalls, count);
  const bool reads_buffers = require_fit("input", inputs, state_->inputs, count, state_->device);
  const bool writes_buffers =
      require_fit("output", outputs, state_->outputs, count, state_->device);
  if (count == 1 && !reads_buffers && !writes_buffers && state_->listing.has_mailbox) {
    state_->call(inputs, outputs);
  } else if (count != 0) {
    state_->run(count, inputs, outputs);
  }
}

std::map<std::string, Port> Step::weights() const {
  std::map<std::string, Port> all;
  for (const Network::Tensor& tensor : state_->network.tensors)
    if (tensor.op == "weight" && !tensor.name.empty()) all.emplace(tensor.name, port_of(tensor));
  return all;
}

void Step::set_weights(const std::map<std::string, Input>& weights) {
  const std::map<std::string, Port> known = this->weights();
  std::map<std::string, std::vector<unsigned>> words;
  for (const auto& [name, given] : weights) {
    if (!known.contains(name)) refuse("the step has no weight \"{}\"", name);
    const std::string problem =
        given.buffer != nullptr ? "must be on the host" : misfit(given, known.at(name), 1);
    if (!problem.empty()) refuse("the weight \"{}\" {}", name, problem);
    words[name].resize(known.at(name).size);
    step::to_words(given.type, given.bytes, words[name]);
  }
  for (Network::Tensor& tensor : state_->network.tensors)
    if (tensor.op == "weight" && words.contains(tensor.name))
      step::from_words(tensor.type, words.at(tensor.name), tensor.bytes);
  state_->mailbox.load_weights();
}

}  // namespace reside
