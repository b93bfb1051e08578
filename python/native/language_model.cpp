// Language models on token ids. Names, text and streams are in reside/_language_model.py.
#include <nanobind/stl/filesystem.h>
#include <unistd.h>

#include <mutex>
#include <reside/language_model.hpp>

#include "bindings.hpp"
#include "support/fork.hpp"

namespace reside::python {
namespace {

/// From a call that has released the GIL: runs signals' handlers, and then `callback` unless None.
void call_back(nb::handle callback, auto... arguments) {
  std::exception_ptr raised;
  try {
    const PyGILState_STATE before = PyGILState_Ensure();
    try {
      handle_signals();
      if (!callback.is_none()) callback(arguments...);
    } catch (const std::exception&) {
      raised = std::current_exception();
    }
    PyGILState_Release(before);
  } catch (...) {
    // Before 3.14, an exiting interpreter ends a daemon thread by unwinding it.
    for (;;) pause();
  }
  if (raised) std::rethrow_exception(raised);
}

class OpenModel {
 public:
  OpenModel(const Device& device, const std::filesystem::path& folder,
            std::optional<std::size_t> context, std::optional<unsigned> nodes, bool int8,
            nb::handle on_progress) {
    const Waiting waiting;
    const auto report = [&](std::size_t bytes, std::size_t of) {
      call_back(on_progress, bytes, of);
    };
    model_ = std::make_unique<LanguageModel>(device, folder,
                                             LanguageModelOptions{context, nodes, int8, report});
    info_ = model_->info();
  }

  ~OpenModel() {
    if (process_.is_ancestor()) {
      std::ignore = model_.release();  // One of the parent's threads may have been within it.
    } else if (!is_finalizing()) {
      const nb::error_scope pending_exception;
      without_gil([&] { model_.reset(); });
    }
  }
  OpenModel(const OpenModel&) = delete;
  OpenModel& operator=(const OpenModel&) = delete;

  nb::tuple info() const {
    return nb::make_tuple(info_.family, info_.vocabulary, info_.context, info_.stop,
                          info_.unapplied);
  }

  auto logits(const std::vector<Token>& tokens) {
    auto rows = std::make_unique<std::vector<float>>();
    use(nb::none(), [&] { *rows = model().logits(tokens); });
    const nb::capsule owner(
        rows.get(), [](void* kept) noexcept { delete static_cast<std::vector<float>*>(kept); });
    float* data = rows.release()->data();
    return nb::ndarray<nb::numpy, float>(data, {tokens.size(), info_.vocabulary}, owner);
  }

  /// `on_wait` is called now and then. Returns the replies, and how many tokens were cached.
  nb::tuple generate(const std::vector<std::vector<Token>>& prompts,
                     std::optional<std::size_t> max_new_tokens, float temperature, unsigned top_k,
                     float top_p, std::uint64_t seed, std::optional<std::vector<Token>> stop,
                     nb::handle on_token, nb::handle on_wait) {
    Generation how{max_new_tokens, temperature, top_k, top_p, seed, std::move(stop)};
    how.on_token = [&](std::size_t prompt, Token token) {
      if (!on_token.is_none()) call_back(on_token, prompt, token);
      InterruptibleWaits::poll();
    };
    std::vector<std::vector<Token>> replies;
    std::size_t reused = 0;
    use(on_wait, [&] {
      replies = model().generate(prompts, how);
      reused = model().reused_tokens();
    });
    return nb::make_tuple(replies, reused);
  }

  void forget() {
    use(nb::none(), [&] { model().forget(); });
  }

  void close() {
    if (!process_.is_ancestor()) use(nb::none(), [&] { model_.reset(); });
  }

 private:
  LanguageModel& model() {
    if (!model_) throw Error("the language model is closed");
    return *model_;
  }

  /// Threads take turns, and Ctrl-C ends the wait for one too.
  void use(nb::handle on_wait, const std::function<void()>& call) {
    if (process_.is_ancestor()) throw Error("a language model can't be used after a fork");
    const NoGil released;
    const InterruptibleWaits waits([&] { call_back(on_wait); });
    std::unique_lock lock(mutex_, std::defer_lock);
    while (!lock.try_lock_for(std::chrono::milliseconds(25))) InterruptibleWaits::poll();
    if (in_use_) throw Error("a language model can't be used from its own callback");
    in_use_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> ends(&in_use_, [](bool* flag) { *flag = false; });
    call();
  }

  const detail::OwningProcess process_;
  std::recursive_timed_mutex mutex_;
  bool in_use_ = false;
  std::unique_ptr<LanguageModel> model_;
  ModelInfo info_;
};

}  // namespace

void bind_language_model(nb::module_& module) {
  module.def("check_model_config",
             [](const nb::bytes& config) { Checkpoint::random({config.c_str(), config.size()}); });
  nb::class_<OpenModel>(module, "LanguageModel")
      .def(nb::init<const Device&, const std::filesystem::path&, std::optional<std::size_t>,
                    std::optional<unsigned>, bool, nb::handle>(),
           "device"_a, "folder"_a, "context"_a.none(), "nodes"_a.none(), "int8"_a,
           "on_progress"_a.none())
      .def("info", &OpenModel::info)
      .def("logits", &OpenModel::logits)
      .def("generate", &OpenModel::generate, "prompts"_a, "max_new_tokens"_a.none(),
           "temperature"_a, "top_k"_a, "top_p"_a, "seed"_a, "stop"_a.none(), "on_token"_a.none(),
           "on_wait"_a.none())
      .def("forget", &OpenModel::forget)
      .def("close", &OpenModel::close);
}

}  // namespace reside::python
