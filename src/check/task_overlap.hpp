// Which of a trial's tasks could run side by side, by the rules of Mesh::submit.
#pragma once

#include "check/race_text.hpp"

namespace reside::detail {

class TaskOverlap {
 public:
  /// Returns the numbers of the tasks that it comes after, or nothing if that is all earlier ones.
  /// Then it is the first of `tasks`. A task that is `alone` has no other beside it.
  std::optional<std::vector<u32>> add(CheckedTask task, bool alone) {
    std::vector<u32> after;
    for (u32 number = 0; number < tasks_.size(); ++number)
      if (tasks_[number].awaited || share_memory(tasks_[number], task)) after.push_back(number);
    const bool first = alone || std::ranges::all_of(tasks_, &CheckedTask::awaited);
    for (const u32 number : after) tasks_[number].awaited |= task.awaited;
    if (first) tasks_.clear();
    task.awaited = task.awaited || alone;
    tasks_.push_back(std::move(task));
    return first ? std::nullopt : std::optional(after);
  }

  void drain() { tasks_.clear(); }
  std::span<const CheckedTask> tasks() const { return tasks_; }

 private:
  static bool share_memory(const CheckedTask& a, const CheckedTask& b) {
    if (a.concurrent && b.concurrent) return false;
    for (const NamedArray& one : a.arrays) {
      for (const NamedArray& other : b.arrays) {
        const bool overlap = !one.bytes.empty() && !other.bytes.empty() &&
                             (lies_in(one.bytes.data(), other.bytes.data(), other.bytes.size()) ||
                              lies_in(other.bytes.data(), one.bytes.data(), one.bytes.size()));
        if (overlap && (one.writable || other.writable)) return true;
      }
    }
    return false;
  }

  std::vector<CheckedTask> tasks_;
};

}  // namespace reside::detail
