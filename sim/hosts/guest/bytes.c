/* The compiler and the unwinder call these. The C library's may be a sanitizer's wrappers. */
#include <string.h>

void *memcpy(void *restrict dest, const void *restrict src, size_t n)
{
    void *cursor = dest;
    __asm__ volatile("rep movsb" : "+D"(cursor), "+S"(src), "+c"(n) : : "memory");
    return dest;
}

void *memset(void *s, int c, size_t n)
{
    void *cursor = s;
    __asm__ volatile("rep stosb" : "+D"(cursor), "+c"(n) : "a"(c) : "memory");
    return s;
}

size_t strlen(const char *s)
{
    const volatile char *end = s;
    while (*end) {
        end++;
    }
    return (size_t)(end - s);
}
