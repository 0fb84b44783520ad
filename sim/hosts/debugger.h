/* Hands a failing process to the user's debugger. */
#ifndef WEFT_DEBUGGER_H
#define WEFT_DEBUGGER_H

#include <sys/types.h>

/* Whether WEFT_DEBUGGER names one: a shell command that takes gdb's options. */
bool weft_debugger_wanted(void);

/*
 * Runs it on the terminal, attached to `pid` and showing `thread`, and returns when it has ended.
 * `pid` may be this process. Does nothing if no debugger is wanted.
 */
void weft_debugger_attach_thread(pid_t pid, pid_t thread);

static inline void weft_debugger_attach(pid_t pid)
{
    weft_debugger_attach_thread(pid, pid);
}

#endif
