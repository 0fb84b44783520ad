/* A scrambled order of adding and removing things, for tests of code that indexes them. */
#ifndef WEFT_TEST_TOGGLES_H
#define WEFT_TEST_TOGGLES_H

#include "core/base/random.h"

enum { TOGGLED = 96, TOGGLES = 8 * TOGGLED };

/* Which of TOGGLED things step number `step` adds if it is absent, or else removes. */
static inline unsigned toggled_at(unsigned step)
{
    return (unsigned)(weft_mix(step, TOGGLED) % TOGGLED);
}

#endif
