/* Lists and trees, from libbsd. Include this rather than <sys/queue.h>, which lacks the _SAFE
 * forms. */
#ifndef WEFT_LIST_H
#define WEFT_LIST_H

#include <bsd/sys/queue.h>
#include <bsd/sys/tree.h>
#include <stddef.h>

#define WEFT_RB_GENERATE(name, type, field, compare)                                               \
    RB_GENERATE_INTERNAL(name, type, field, compare, __attribute__((unused)) static)

#endif
