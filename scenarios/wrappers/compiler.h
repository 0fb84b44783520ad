/* What weftcc and weftcxx do. */
#ifndef WEFT_WRAPPERS_COMPILER_H
#define WEFT_WRAPPERS_COMPILER_H

/* Becomes the compiler that `variable` names, or else `usual`; or prints what it would run. */
[[noreturn]] void weft_wrap_compiler(int argc, char **argv, const char *variable,
                                     const char *usual);

#endif
