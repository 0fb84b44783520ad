#ifndef TALLY_H
#define TALLY_H

enum { TALLY_CAPACITY = 20000 };

extern int tally_calls;

/* Sends `count` copies of `value` round the ring, and returns the sum of those that arrive. */
long tally_shift(int value, int count);

/* Returns 1 unless `passed`. */
int report(int passed, const char *what);

#endif
