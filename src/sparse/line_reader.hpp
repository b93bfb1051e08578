// A text file as lines of lower-case words, whatever its line ends and spacing.
#pragma once

#include <algorithm>
#include <cctype>
#include <istream>
#include <string_view>
#include <vector>

#include "support/text.hpp"

namespace reside::sparse {

using detail::refuse;

class LineReader {
 public:
  LineReader(std::istream& in, std::string name) : source_(*in.rdbuf()), name_(std::move(name)) {}

  /// Moves to the next line that has words. With `comments`, a % ends the line.
  bool next(bool comments = true) {
    words_.clear();
    while (words_.empty() && read_line()) {
      std::string_view rest = line_;
      if (number_ == 1 && rest.starts_with(kByteOrderMark))
        rest.remove_prefix(kByteOrderMark.size());
      if (comments) rest = rest.substr(0, rest.find('%'));
      for (std::size_t first = 0;
           (first = rest.find_first_not_of(kSpace, first)) != std::string_view::npos;
           first += words_.back().size()) {
        words_.push_back(rest.substr(first, rest.find_first_of(kSpace, first) - first));
      }
    }
    return !words_.empty();
  }

  const std::vector<std::string_view>& words() const { return words_; }

  template <class... Arguments>
  [[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    refuse("{}:{}: {}", name_, std::max<std::size_t>(number_, 1),
           fmt::format(format, std::forward<Arguments>(arguments)...));
  }

 private:
  static constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  static constexpr std::string_view kSpace = " \t\f\v";
  static constexpr std::size_t kMaxLineBytes = 1 << 20;
  static constexpr int kEnd = std::char_traits<char>::eof();

  bool read_line() {
    if (source_.sgetc() == kEnd) return false;
    line_.clear();
    ++number_;
    int letter = source_.sbumpc();
    for (; letter != '\n' && letter != '\r' && letter != kEnd; letter = source_.sbumpc()) {
      if (line_.size() == kMaxLineBytes)
        fail("the line is over {} bytes long, so this is no Matrix Market file", kMaxLineBytes);
      line_ += static_cast<char>(std::tolower(letter));
    }
    if (letter == '\r' && source_.sgetc() == '\n') source_.sbumpc();
    return true;
  }

  std::streambuf& source_;
  std::string name_;
  std::string line_;
  std::size_t number_ = 0;
  std::vector<std::string_view> words_;
};

}  // namespace reside::sparse
