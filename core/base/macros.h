/* Compiler attributes and small idioms that every folder uses. */
#ifndef WEFT_MACROS_H
#define WEFT_MACROS_H

#include <stddef.h>
#include <stdint.h>

#define WEFT_MUST_CHECK __attribute__((warn_unused_result))
#define WEFT_PRINTF(text, first) __attribute__((format(printf, text, first)))
/* Keeps a rare path, and its buffers, out of the code and the frame of a frequent one. */
#define WEFT_COLD __attribute__((cold, noinline))
#define WEFT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define WEFT_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define WEFT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define WEFT_MAX(a, b) ((a) > (b) ? (a) : (b))

/* -1, 0 or 1, for sorting. */
#define WEFT_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* An odd multiplier that spreads neighbouring numbers over 64 bits. */
#define WEFT_GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* gcc and clang say so differently. */
#if defined(__SANITIZE_ADDRESS__)
#define WEFT_ADDRESS_SANITIZER 1
#elif defined(__has_feature)
#define WEFT_ADDRESS_SANITIZER __has_feature(address_sanitizer)
#else
#define WEFT_ADDRESS_SANITIZER 0
#endif

/* The object of `type` whose field `member` is at `pointer`. */
#define WEFT_CONTAINER_OF(pointer, type, member)                                                   \
    ((type *)(void *)((char *)(pointer) - offsetof(type, member)))

/*
 * Sets that the linker collects: WEFT_REGISTER adds a static object to `set`, so a new probe,
 * event type or traffic kind edits no central list. The order is the linker's, so it must never
 * reach a decision or the digest.
 */
#define WEFT_REGISTER(set, object)                                                                 \
    static __typeof__(object) *registered_##object __attribute__((used, section(#set))) = &(object)
#define WEFT_REGISTERED_DECLARE(set, type)                                                         \
    extern type *__start_##set[] __attribute__((weak, visibility("hidden")));                      \
    extern type *__stop_##set[] __attribute__((weak, visibility("hidden")))
#define WEFT_REGISTERED_FOREACH(set, type, item)                                                   \
    for (type **item##_slot = __start_##set, *item;                                                \
         item##_slot != __stop_##set && (item = *item##_slot); item##_slot++)

#endif
