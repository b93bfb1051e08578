// The tensors of a folder: model.safetensors, or the shards that an index names.
#include <fmt/ranges.h>

#include <algorithm>

#include "models/safetensors.hpp"
#include "models/settings.hpp"
#include "support/text.hpp"

namespace reside::models {
namespace {

namespace fs = std::filesystem;
using detail::refuse;

std::vector<StoredTensor> open_shards(const fs::path& index_file) {
  Settings index = Settings::read(index_file);
  Settings places = index.section("weight_map");
  std::map<std::string, std::set<std::string>> shards;
  for (const auto& item : index.value("weight_map").items()) {
    const std::string shard = places.text(item.key());
    if (fs::path(shard).has_parent_path())
      places.refuse(item.key(), "a shard must lie beside its index");
    shards[shard].insert(item.key());
  }

  std::vector<StoredTensor> all;
  for (auto& [shard, names] : shards) {
    const fs::path path = index_file.parent_path() / shard;
    if (std::error_code ignored; !fs::exists(path, ignored))
      refuse("{} names the shard {}, which is missing", index_file.string(), shard);
    for (StoredTensor& tensor : open_safetensors(path)) {
      if (names.erase(tensor.name) == 0)
        refuse("{} has {}, which its index doesn't put there", path.string(), tensor.name);
      all.push_back(std::move(tensor));
    }
    if (!names.empty())
      refuse("{} lacks {}, which its index puts there", path.string(), *names.begin());
  }
  return all;
}

std::vector<StoredTensor> open_weights(const fs::path& folder) {
  // A link to nothing counts, so that the error is about that link.
  const auto has = [&](const char* name) { return fs::exists(fs::symlink_status(folder / name)); };
  if (has("adapter_config.json"))
    refuse("{} has adapter_config.json, and adapters are not implemented. Merge it into the model",
           folder.string());
  if (has("model.safetensors")) return open_safetensors(folder / "model.safetensors");
  if (has("model.safetensors.index.json"))
    return open_shards(folder / "model.safetensors.index.json");
  refuse(
      "{} has neither model.safetensors nor model.safetensors.index.json. Other formats, such as "
      "pytorch_model.bin and GGUF, are not read: transformers' save_pretrained converts them",
      folder.string());
}

/// A model that was saved without its head has no prefix on its names.
std::string without_prefix(const std::string& name) {
  for (const std::string_view prefix : {"model.", "transformer."})
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  return name;
}

bool same_contents(const StoredTensor& a, const StoredTensor& b) {
  if (a.shape != b.shape || a.dtype != b.dtype) return false;
  const Elements left = a.elements(), right = b.elements();
  std::string ours, theirs;
  for (std::size_t done = 0; done < a.end - a.begin && ours == theirs; done += ours.size()) {
    ours.resize(std::min<std::size_t>(a.end - a.begin - done, 1 << 18));
    theirs.resize(ours.size());
    left.read(done / left.bytes_each(), std::as_writable_bytes(std::span(ours)));
    right.read(done / left.bytes_each(), std::as_writable_bytes(std::span(theirs)));
  }
  return ours == theirs;
}

class StoredTensors : public Tensors {
 public:
  explicit StoredTensors(const fs::path& folder) : folder_(folder.string()) {
    for (const StoredTensor& tensor : open_weights(folder)) {
      const auto [place, is_new] = all_.emplace(without_prefix(tensor.name), tensor);
      if (!is_new) refuse("{} has both {} and {}", folder_, place->second.name, tensor.name);
    }
  }

  Elements take(const std::string& name, const Shape& shape, Spread /*spread*/) override {
    const StoredTensor* tensor = use(name);
    if (tensor == nullptr) refuse("{} lacks the tensor {}, which config.json needs", folder_, name);
    Elements elements = tensor->elements();
    if (tensor->shape != shape)
      refuse("{}: {} has the shape {}, and config.json needs {}", tensor->path(), tensor->name,
             tensor->shape, shape);
    return elements;
  }

  void skip(const std::string& name) override { use(name); }

  void skip_copy(const std::string& name, const std::string& original) override {
    const StoredTensor* copy = use(name);
    if (copy != nullptr && !same_contents(*copy, *use(original)))
      refuse("{}: {} differs from {}, though \"tie_word_embeddings\" is true in config.json",
             copy->path(), name, original);
  }

  void finish() const override {
    std::vector<std::string> left;
    for (const auto& [key, tensor] : all_)
      if (!used_.contains(key)) left.push_back(tensor.name);
    if (left.empty()) return;
    const std::size_t shown = std::min<std::size_t>(left.size(), 4);
    refuse("{} has tensors that the model of config.json would not use: {}{}", folder_,
           fmt::join(std::span(left).first(shown), ", "),
           shown < left.size() ? fmt::format(" and {} more", left.size() - shown) : "");
  }

 private:
  const StoredTensor* use(const std::string& name) {
    const auto found = all_.find(without_prefix(name));
    if (found == all_.end()) return nullptr;
    used_.insert(found->first);
    return &found->second;
  }

  std::string folder_;
  std::map<std::string, StoredTensor> all_;
  std::set<std::string> used_;
};

}  // namespace

std::unique_ptr<Tensors> stored_tensors(const fs::path& folder) {
  return std::make_unique<StoredTensors>(folder);
}

}  // namespace reside::models
