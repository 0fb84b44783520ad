/* Whole reads and writes on descriptors, blocking or not. */
#ifndef WEFT_VERBS_STREAMS_H
#define WEFT_VERBS_STREAMS_H

#include <stddef.h>

/* Both are false if the other end goes first. */
bool weft_stream_write(int descriptor, const void *data, size_t length);
bool weft_stream_read(int descriptor, void *buffer, size_t length);

/* Lets a pipe take that much without a reader, if the system allows it. */
void weft_stream_make_room(int descriptor, size_t length);

/* An empty file in memory, closed on exec. */
int weft_stream_scratch(void);

/* A descriptor that reads those of the signals, which end with 0, that are not ignored. */
int weft_stream_of_signals(const int *signals);

/* The next signal from it, or 0. */
int weft_stream_next_signal(int descriptor);

#endif
