// Prints the ids that follow "Once upon a time", for a folder with SmolLM2-135M-Instruct.
#include <iostream>
#include <reside/language_model.hpp>

int main() try {
  reside::LanguageModel model(reside::Device::open(), "SmolLM2-135M-Instruct");
  const std::vector<reside::Token> prompt = {6403, 1980, 253, 655};
  const auto print = [](std::size_t /*prompt*/, reside::Token id) { std::cout << id << '\n'; };
  model.generate(prompt, {.max_new_tokens = 100, .on_token = print});
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
