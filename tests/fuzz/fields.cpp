#include "compile/manifest.hpp"
#include "harness.hpp"

void try_text(const std::string& text) {
  const reside::Manifest manifest = reside::detail::parse_manifest(
      "view_bytes = 4096\nfields = ['" + text + "']", "program.toml");
  reside::detail::check_manifest(manifest);
  for (const auto& [name, type, offset] : manifest.fields)
    require(!name.empty() && offset % type.bytes == 0 && offset <= 4096 - type.bytes);
}
