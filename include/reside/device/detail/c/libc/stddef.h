#pragma once

#ifndef NULL
#define NULL 0
#endif

#ifdef __CUDACC__
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
#else
#define offsetof(type, member) __builtin_offsetof(type, member)
#endif
