#include "sparse/together.hpp"

#include <numeric>

#include "support/text.hpp"

namespace reside::sparse {

void together(const Communicator& ranks, const std::function<void()>& act) {
  std::string own;
  try {
    act();
  } catch (const Unsolved& error) {
    own = fmt::format("U{}", error.what());
  } catch (const Error& error) {
    own = fmt::format("E{}", error.what());
  } catch (const std::bad_alloc&) {
    own = "Eits share is too large for its machine's memory";
  }
  const std::optional<Transport::Notice> first = ranks.first_text(own);
  if (!first) return;
  const std::string message = fmt::format("rank {}: {}", first->rank, first->text.substr(1));
  if (first->text[0] == 'U') throw Unsolved(message);
  throw SharedError(message);
}

std::vector<std::uint64_t> bounds_of(const Communicator& ranks, std::uint64_t count) {
  std::vector<std::uint64_t> bounds = ranks.gather(count);
  bounds.push_back(0);
  std::exclusive_scan(bounds.begin(), bounds.end(), bounds.begin(), std::uint64_t{0});
  return bounds;
}

}  // namespace reside::sparse
