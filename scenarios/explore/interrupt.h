/* The user's wish to stop, for work that goes on until told otherwise. */
#ifndef WEFT_INTERRUPT_H
#define WEFT_INTERRUPT_H

/* From now on the first SIGINT or SIGTERM is only noted, here and in forks. The second kills. */
void weft_catch_interrupts(void);
bool weft_interrupted(void);

#endif
