// The pipes of C programs, which find each other by name.
#pragma once

#include <reside/detail/abi/ports.hpp>
#include <reside/device.hpp>

namespace reside::detail {

/// One mesh's place among those that were loaded together. It lasts through resets and upgrades.
class Links {
 public:
  /// As for Device::load_connected. Throws an Error that says what doesn't fit.
  static std::vector<std::shared_ptr<Links>> connect(const Device& device,
                                                     std::span<const Program> programs,
                                                     const NamedPipes& pipes);

  Links(const Links&) = delete;
  Links& operator=(const Links&) = delete;
  ~Links() { release_inbox(); }

  /// What the tasks of a version of this mesh find. Throws Error if its manifest doesn't fit.
  std::unique_ptr<Ports> ports_for(const Manifest& manifest) const;

  std::optional<RawPipe> inbox() const { return (*slots_)[own_].inbox; }

  /// Its inbox, and then those that it feeds.
  std::vector<RawPipe> pipes(const Manifest& manifest) const;

  /// For a version that runs no task: gives back the room that its pushes had reserved.
  void return_reservations(const Manifest& manifest, Ports* on_device) const;

  /// For a mesh that has closed. Pushes to it are then told so, unless the caller made its inbox.
  void leave();

 private:
  struct Slot {
    std::string name;
    std::string type;  ///< Of its records.
    std::optional<RawPipe> inbox;
    bool is_callers;
  };

  Links(const Device& device, std::shared_ptr<const std::vector<Slot>> slots, unsigned own);
  void release_inbox();

  Device device_;
  std::shared_ptr<const std::vector<Slot>> slots_;
  unsigned own_;
  bool holds_inbox_ = false;
};

/// What a C program needs behind its scratch.
std::size_t ports_bytes(const Manifest& manifest, unsigned nodes);

}  // namespace reside::detail
