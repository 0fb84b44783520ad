/* Small programs that check what they see from inside the process host: `cases NAME [ARGUMENT]`. */
#ifndef WEFT_TESTS_CASE_H
#define WEFT_TESTS_CASE_H

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "core/base/macros.h"

struct hosted_case {
    const char *name;
    void (*run)(void);
};

#define CASE(name)                                                                                 \
    static void name(void);                                                                        \
    static struct hosted_case case_##name = {#name, name};                                         \
    WEFT_REGISTER(hosted_cases, case_##name);                                                      \
    static void name(void)

#define CHECK(condition) ((condition) ? (void)0 : case_fail(#condition, __FILE__, __LINE__))
#define FAILS_WITH(call, error) CHECK((call) == -1 && errno == (error))

#define MS INT64_C(1000000)

extern const char *case_program;
extern const char *case_argument; /* Or NULL. */

[[noreturn]] void case_fail(const char *condition, const char *file, int line);
int64_t now_ns(void);
/* Whether that much time has passed, and no more than perturbation can add. */
bool took(int64_t since_ns, int64_t ns);
int rank(void);
pid_t in_child(void (*work)(void));
int status_of(pid_t child);
pthread_t in_thread(void *(*work)(void *), void *argument);

#endif
