// A source, a filter or a sink of numbered records, as `param` says; and single pushes and pops.
// Word 0 of a record is its number, word 1 its sender, and each later word follows from those.
#include <mesh/rt.h>

enum { SOURCE, FILTER, SINK };
enum { PUSH = 3, POP, ROOM, WAITING, FIND, STRAY, STUCK, NESTED, FLOOD };
enum { LIMIT = 0, STARTED = 4, WRONG = 8, OWN_SLOT = 12, FIRST_ROOM = 16, NEXT = 64 };

typedef struct {
  const mesh_ctx* c;
  uint32_t number;
  uint32_t sender;
  int32_t status;
} Work;

static uint32_t word(const Work* work, uint32_t k) {
  return k == 0 ? work->number : k == 1 ? work->sender : work->number * k + work->sender;
}

static void fill(mesh_view record, void* user) {
  const Work* work = user;
  for (uint32_t k = mesh_rt_lane(); 4 * k < mesh_view_len(record); k += 32)
    mesh_view_set_u32(record, 4 * k, word(work, k));
}

static void verify(Work* work, mesh_view record) {
  work->number = mesh_view_u32(record, 0);
  work->sender = mesh_view_u32(record, 4);
  for (uint32_t k = mesh_rt_lane(); 4 * k < mesh_view_len(record); k += 32) {
    if (mesh_view_u32(record, 4 * k) != word(work, k)) mesh_ctx_set_u32(work->c, WRONG, 1);
  }
}

static void take(mesh_view record, void* user) { verify(user, record); }

static uint32_t consumer(const mesh_ctx* c) {
  uint32_t slot = UINT32_MAX;
  if (mesh_ctx_param(c) != SOURCE || !mesh_ctx_find(c, "filter", 6, &slot))
    mesh_ctx_find(c, "sink", 4, &slot);
  return slot;
}

// The record that it reads must outlast the push.
static void pass_on(mesh_view record, void* user) {
  Work* work;
  work = user;
  verify(work, record);
  work->status = mesh_ctx_push_with(work->c, consumer(work->c), fill, work);
  verify(work, record);
}

static void stray(mesh_view record, void* user) {
  (void)user;
  mesh_view_set_u32(record, mesh_view_len(record), 1);  // stray
}

static void stuck(mesh_view record, void* user) {
  const Work* work = user;
  mesh_view_set_u32(record, 0, 999);
  mesh_ctx_set_u32(work->c, STARTED, 1);
  while (mesh_ctx_view_u32(work->c, STARTED) != 0) continue;
}

static void nested(mesh_view record, void* user) {
  const Work* work = user;
  (void)record;
  mesh_ctx_push_with(work->c, consumer(work->c), nested, user);  // nested
}

static void run(const mesh_ctx* c, uint32_t index) {
  Work work = {c, 0, 4 * mesh_ctx_slot(c) + index, MESH_PIPE_OK};
  uint32_t room = 0;
  if (mesh_ctx_param(c) == SOURCE) {
    work.number = mesh_rt_shfl_idx(mesh_ctx_view_u32(c, NEXT + 4 * index), 0);
    while (work.number < mesh_ctx_view_u32(c, LIMIT) &&
           mesh_ctx_push_with(c, consumer(c), fill, &work) == MESH_PIPE_OK) {
      mesh_ctx_set_u32(c, NEXT + 4 * index, ++work.number);
      mesh_ctx_count(c, 0, mesh_ctx_leader(c));
    }
  } else if (mesh_ctx_param(c) == FILTER) {
    while (mesh_ctx_pipe_free(c, consumer(c), &room) && room != 0 &&
           mesh_ctx_pop_with(c, pass_on, &work) == MESH_PIPE_OK) {
      if (work.status != MESH_PIPE_OK) mesh_ctx_set_u32(c, WRONG, 2);
      mesh_ctx_count(c, 0, mesh_ctx_leader(c));
    }
  } else {
    while (mesh_ctx_pop_with(c, take, &work) == MESH_PIPE_OK) {
      if (!mesh_ctx_leader(c)) continue;
      if (work.number != mesh_ctx_view_u32(c, NEXT + 4 * work.sender))
        mesh_ctx_set_u32(c, WRONG, 3);
      mesh_ctx_set_u32(c, NEXT + 4 * work.sender, work.number + 1);
      mesh_ctx_count(c, 0, 1);
    }
  }
  mesh_rt_warp_sync();
}

static void init(const mesh_ctx* c) {
  uint32_t slot = 0;
  uint32_t room = 0;
  if (mesh_ctx_pipe_free(c, consumer(c), &room)) mesh_ctx_set_u32(c, FIRST_ROOM, room);
  mesh_ctx_set_u32(c, OWN_SLOT, mesh_ctx_slot(c));
  if (mesh_ctx_param(c) == SOURCE && mesh_ctx_find(c, "sink", 4, &slot) &&
      mesh_ctx_view_u32(c, LIMIT) == 0)
    mesh_ctx_set_u32(c, LIMIT, 100);
}

static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  Work work = {c, arg, 0, 0};
  uint32_t count = UINT32_MAX;
  switch (op) {
    case MESH_OP_TASK: run(c, arg); return MESH_R_NONE;
    case PUSH: return mesh_ctx_push_with(c, consumer(c), fill, &work);
    case POP:
      work.status = mesh_ctx_pop_with(c, take, &work);
      return work.status == MESH_PIPE_OK ? work.number : (uint32_t)work.status;
    case ROOM: return mesh_ctx_pipe_free(c, arg, &count) ? count : UINT32_MAX;
    case WAITING: return mesh_ctx_pipe_len(c, arg, &count) ? count : UINT32_MAX;
    case FIND: return mesh_ctx_find(c, "sinks", arg, &count) ? count : UINT32_MAX;
    case STRAY: return mesh_ctx_push_with(c, consumer(c), stray, NULL);
    case STUCK: return mesh_ctx_push_with(c, consumer(c), stuck, &work);
    case NESTED: return mesh_ctx_push_with(c, consumer(c), nested, &work);
    case FLOOD:
      while (mesh_ctx_push_with(c, consumer(c), fill, &work) == MESH_PIPE_OK)
        mesh_ctx_count(c, 0, mesh_rt_lane() == 0);
      return MESH_R_NONE;
    default: return MESH_R_BAD_OP;
  }
}

MESH_PROGRAM(init, task);
