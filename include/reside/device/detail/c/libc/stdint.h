#pragma once

#define INT8_MAX 0x7f
#define INT8_MIN (-INT8_MAX - 1)
#define UINT8_MAX 0xff
#define INT8_C(x) x
#define UINT8_C(x) x

#define INT16_MAX 0x7fff
#define INT16_MIN (-INT16_MAX - 1)
#define UINT16_MAX 0xffff
#define INT16_C(x) x
#define UINT16_C(x) x

#define INT32_MAX 0x7fffffff
#define INT32_MIN (-INT32_MAX - 1)
#define UINT32_MAX 0xffffffffU
#define INT32_C(x) x
#define UINT32_C(x) x##U

#define INT64_MAX 0x7fffffffffffffffL
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX 0xffffffffffffffffUL
#define INT64_C(x) x##L
#define UINT64_C(x) x##UL

#define SIZE_MAX UINT64_MAX
#define UINTPTR_MAX UINT64_MAX
