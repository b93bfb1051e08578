add_library(reside_models STATIC
  checkpoint.cpp config.cpp gpt2.cpp language_model.cpp llama.cpp parts.cpp random_tensors.cpp
  rotary.cpp safetensors.cpp sequences.cpp settings.cpp stored_tensors.cpp transposer.cpp)
add_library(reside::models ALIAS reside_models)
target_include_directories(reside_models PRIVATE ..)
target_link_libraries(reside_models
  PUBLIC reside::graph PRIVATE fmt::fmt-header-only nlohmann_json::nlohmann_json)
