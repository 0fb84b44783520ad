/* Text files that are built into a program. */
#ifndef WEFT_EMBED_H
#define WEFT_EMBED_H

/*
 * Defines the string `name` as the file at `path`, which is relative to the top of the tree. The
 * compiler does not report this dependency, so name it in a module.mk.
 */
#define WEFT_EMBED(name, path)                                                                     \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection");        \
    extern const char name[] __attribute__((visibility("hidden")))

#endif
