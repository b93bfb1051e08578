// Each program here has one bug, which `param = 1` mends. A fault is expected on the line that ends
// in the word "here".
#include <mesh/rt.h>

#define MENDED(c) (mesh_ctx_param(c) == 1)

static void init(const mesh_ctx* c) { (void)c; }
