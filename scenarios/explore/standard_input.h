/* Gives every explored run of `-n RANKS -- PROGRAM` the standard input that `weft run` would. */
#ifndef WEFT_STANDARD_INPUT_H
#define WEFT_STANDARD_INPUT_H

#include "scenarios/cli/input.h"

/*
 * If that is a file or a pipe and the program reads it, loads the input again with its text. No run
 * sees weft's own standard input afterwards. Unless it returns WEFT_EXIT_PASSED, it has said why.
 */
enum weft_exit_status weft_standard_input_capture(struct weft_input *input,
                                                  const struct weft_backend *backend);

#endif
