#include <stdio.h>

#include "tally.h"

int report(int passed, const char *what)
{
    fprintf(passed ? stdout : stderr, "%s: %s\n", what, passed ? "right" : "wrong");
    return !passed;
}
