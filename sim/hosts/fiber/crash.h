/* Turns a fatal signal in a fiber into the death of that rank alone. */
#ifndef WEFT_FIBER_CRASH_H
#define WEFT_FIBER_CRASH_H

/* Outside a fiber, a signal still does what it did before. */
void weft_crash_catch(void);
void weft_crash_release(void);

/* Ends the running rank as that signal does by default, with a report of where it was. */
[[noreturn]] void weft_crash_by(int signal);

#endif
