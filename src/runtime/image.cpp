// Compiling for a device, without a mesh.
#include <reside/image.hpp>

#include "compile/manifest.hpp"
#include "runtime/internals.hpp"
#include "support/fork.hpp"

namespace reside {
namespace {

detail::Target target_on(const Device& device, const Program& program) {
  detail::check_manifest(program.manifest());
  return detail::target_for(detail::Internals::backend(device), program.manifest());
}

}  // namespace

Image compile_program(const Device& device, const Program& program, const Constants& constants) {
  const detail::ForkGuard guard;
  detail::Built built = detail::build(program, target_on(device, program), constants);
  return {std::move(built.image), built.interface.cached};
}

std::string image_key(const Device& device, const Program& program, const Constants& constants) {
  const detail::ForkGuard guard;
  return detail::build_key(program, target_on(device, program), constants);
}

}  // namespace reside
