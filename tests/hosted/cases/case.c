#include "tests/hosted/cases/case.h"

WEFT_REGISTERED_DECLARE(hosted_cases, struct hosted_case);

const char *case_program;
const char *case_argument;

[[noreturn]] void case_fail(const char *condition, const char *file, int line)
{
    (void)fprintf(stderr, "%s:%d: not so: %s (errno %d)\n", file, line, condition, errno);
    exit(1);
}

int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

bool took(int64_t since_ns, int64_t ns)
{
    int64_t passed_ns = now_ns() - since_ns;
    return passed_ns >= ns && passed_ns < ns + ns / 16 + 200 * MS;
}

int rank(void)
{
    const char *text = getenv("WEFT_RANK");
    return text ? (int)strtol(text, NULL, 10) : 0;
}

pid_t in_child(void (*work)(void))
{
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        work();
        _exit(0);
    }
    return child;
}

int status_of(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    return status;
}

pthread_t in_thread(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, argument) == 0);
    return thread;
}

/* Several cases may be named, between commas. */
int main(int argc, char **argv)
{
    case_program = argv[0];
    case_argument = argc > 2 ? argv[2] : NULL;
    CHECK(argc > 1);
    for (char *name; (name = strsep(&argv[1], ","));) {
        const struct hosted_case *found = NULL;
        WEFT_REGISTERED_FOREACH(hosted_cases, struct hosted_case, item) {
            found = strcmp(item->name, name) == 0 ? item : found;
        }
        CHECK(found);
        found->run();
    }
    return 0;
}
