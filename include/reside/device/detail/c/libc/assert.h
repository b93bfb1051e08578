// As in C, each inclusion looks at NDEBUG again.
#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) RESIDE_ASSERT(__VA_ARGS__)
#endif
