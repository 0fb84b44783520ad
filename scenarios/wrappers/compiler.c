#include "scenarios/wrappers/compiler.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "scenarios/wrappers/words.h"

static void add_compile_flags(struct weft_words *command)
{
    weft_words_add(command, "-I%s/include/weft/mpi", weft_wrapper_prefix());
    weft_words_add(command, "-I%s/include/weft", weft_wrapper_prefix());
    /* Without this, a large frame could jump from one rank's stack into another's unnoticed. */
    weft_words_add(command, "-fstack-clash-protection");
}

static void add_link_flags(struct weft_words *command)
{
    weft_words_add(command, "-L%s/lib", weft_wrapper_prefix());
    weft_words_add(command, "-Wl,-rpath,%s/lib", weft_wrapper_prefix());
    weft_words_add(command, "-lweft-mpi");
}

[[noreturn]] static void print_and_exit(const struct weft_words *words)
{
    puts(weft_words_quote(words));
    _exit(fflush(stdout) != 0);
}

/* Open MPI's queries, which CMake and Meson try first. Returns if `option` is not one. */
static void answer_query(const char *option)
{
    struct weft_words answer = {0};
    const char *topic = strncmp(option, "--", 2) == 0 ? option + 1 : option;
    if (strncmp(topic, "-showme:", strlen("-showme:")) != 0) {
        return;
    }
    topic += strlen("-showme:");
    if (strcmp(topic, "compile") == 0) {
        add_compile_flags(&answer);
    } else if (strcmp(topic, "link") == 0) {
        add_link_flags(&answer);
    } else if (strcmp(topic, "incdirs") == 0) {
        weft_words_add(&answer, "%s/include/weft/mpi", weft_wrapper_prefix());
    } else if (strcmp(topic, "libdirs") == 0) {
        weft_words_add(&answer, "%s/lib", weft_wrapper_prefix());
    } else if (weft_word_among(topic, "libs version")) {
        weft_words_add(&answer, topic[0] == 'l' ? "weft-mpi" : WEFT_VERSION);
    } else {
        weft_wrapper_refuse("-showme: takes compile, link, incdirs, libdirs, libs or version");
    }
    print_and_exit(&answer);
}

struct request {
    struct weft_words arguments;
    bool showing;
    bool has_input;
    bool stops_early;
    bool settles_pie; /* With -shared, or -fhardened, which implies -pie. */
};

static struct request read_arguments(int argc, char **argv)
{
    struct request request = {0};
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i];
        answer_query(word);
        if (weft_word_among(word, "-static -static-pie -no-pie")) {
            weft_wrapper_refuse("%s is not supported: the simulator loads a program dynamically",
                                word);
        }
        if (weft_word_among(
                word, "-show -showme --showme -compile-info -compile_info -link-info -link_info")) {
            request.showing = true;
            request.stops_early |= strncmp(word, "-compile", strlen("-compile")) == 0;
            continue;
        }
        request.has_input |= word[0] != '-' || word[1] == '\0' || word[1] == 'l';
        request.stops_early |= weft_word_among(word, "-c -S -E -M -MM -fsyntax-only -r");
        request.settles_pie |= weft_word_among(word, "-shared -fhardened");
        weft_words_add(&request.arguments, "%s", word);
    }
    return request;
}

void weft_wrap_compiler(int argc, char **argv, const char *variable, const char *usual)
{
    struct request request = read_arguments(argc, argv);
    struct weft_words command = {0};
    weft_words_add_variable(&command, variable);
    if (command.count == 0) {
        weft_words_add(&command, "%s", usual);
    }
    /* Without input, as in `weftcc --version`, the compiler is only being asked something. */
    bool building = request.has_input || request.showing;
    if (building) {
        /* These come first so that the user's own override them. Reports need source lines. */
        weft_words_add(&command, "-g");
        weft_words_add(&command, "-fPIC");
        add_compile_flags(&command);
    }
    weft_words_append(&command, request.arguments.words, request.arguments.count);
    if (building && !request.stops_early) {
        if (!request.settles_pie) {
            weft_words_add(&command, "-pie");
        }
        add_link_flags(&command);
    }
    if (request.showing) {
        print_and_exit(&command);
    }
    weft_words_execute(&command);
}
